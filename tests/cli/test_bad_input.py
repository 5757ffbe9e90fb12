"""Bad input gets exit 2 and one clear message, and leaves nothing behind."""

import os
from pathlib import Path

import polars as pl
import pytest

from tests.helpers import KEY_FLAGS

SECRET = "48611"  # a count from the truth, which no message may show
HEADER = "area,month,theft,fraud\n"
GOOD = f"{HEADER}east,1,{SECRET},2\nwest,1,3,4\n"


@pytest.fixture
def refusal(cli, tmp_path, monkeypatch):
    """Run a job that must be refused, and return the message."""
    monkeypatch.chdir(tmp_path)

    def run(*flags, truth=GOOD, release=GOOD, files=("truth.csv", "release.csv"), keys=KEY_FLAGS):
        Path("truth.csv").write_text(truth)
        Path("release.csv").write_text(release)
        before = set(os.listdir())
        done = cli("score", *files, *keys, "--out", "result", "--json", *flags)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert set(os.listdir()) == before
        assert SECRET not in done.stderr
        assert "Traceback" not in done.stderr
        assert len(done.stderr) < 800
        return " ".join(done.stderr.split())

    return run


@pytest.mark.parametrize("side", ["truth", "release"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param("", [], id="empty file"),
        pytest.param(HEADER, ["no rows"], id="no rows"),
        pytest.param(GOOD.replace("area", "aera"), ["'area'", "aera"], id="missing key"),
        pytest.param(GOOD + "east,1,5,5\n", ["east", "--sum-duplicates"], id="repeated key"),
        pytest.param(GOOD + "north,1,5,inf\n", ["fraud", "infinite"], id="infinite"),
        pytest.param(GOOD + f"north,1,5,{SECRET}x\n", ["fraud", "line 4"], id="text"),
        pytest.param(GOOD + f"north,1,5,5,{SECRET}\n", ["line 4"], id="too many cells"),
        pytest.param(GOOD.removeprefix(HEADER), ["-columns"], id="no header"),
    ],
)
def test_a_bad_table(refusal, side, text, words):
    message = refusal(**{side: text})
    for word in [f"{side}.csv", *words]:
        assert word in message


def test_a_negative_truth(refusal):
    message = refusal(truth=GOOD + f"north,1,5,-{SECRET}\n")
    assert all(word in message for word in ("truth", "fraud", "negative"))


def test_a_missing_file(refusal):
    message = refusal(files=["truth.csv", "nowhere.csv"])
    assert all(word in message for word in ("release", "nowhere.csv"))


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data[:4] + b"\xff" * 300 + data[304:]],
    ids=["cut short", "pages overwritten"],
)
def test_a_damaged_parquet_file(refusal, damage):
    path = Path("damaged.parquet")
    pl.DataFrame({"area": range(999), "month": 1, "theft": int(SECRET)}).write_parquet(path)
    path.write_bytes(damage(path.read_bytes()))
    assert path.name in refusal(files=[path, "release.csv"])


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--threshold", "1.5"),
        ("--threshold", "nan"),
        ("--threshold", "high"),
        ("--presence-penalty", "-1"),
        ("--bias-threshold", "-1"),
        ("--bias-penalty", "inf"),
        ("--bins", "0"),
        ("--bins", "2.5"),
        ("--rank-penalty", "-0.1"),
        ("--rank-mode", "steep"),
        ("--metric", "bar-chart"),
        ("--trend-window", "0"),
        ("--trend-weight", "2"),
        ("--threads", "0"),
        ("--memory", "plenty"),
        ("--tmp", "nowhere"),
        ("--no-such-flag", "1"),
    ],
)
def test_a_bad_setting(refusal, flag, value):
    assert flag in refusal(flag, value)


def test_no_map_key(refusal):
    assert "--map" in refusal(keys=[])


def test_windows_without_time(refusal):
    assert "--time" in refusal("--trend-window", "2", keys=["--map", "area"])


def test_a_file_in_the_way_of_the_result(refusal):
    Path("result").write_text("mine")
    assert "result" in refusal("--overwrite")
    assert Path("result").read_text() == "mine"
