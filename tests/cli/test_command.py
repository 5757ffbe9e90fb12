"""What `fastscore score` prints, and how it exits."""

import re
import resource

import pytest

import fastscore as fs
from tests import oracle
from tests.helpers import KEY_FLAGS, KEYS, ROOT, assert_same_figures, noisy_pair, run_cli, strict_json, write_pair

TRUTH, RELEASE = noisy_pair(areas=9)


@pytest.fixture
def files(tmp_path):
    return write_pair(tmp_path, TRUTH, RELEASE)


def shows(text, value):
    """Whether the value is printed, rounded to two decimals or more."""
    return any(f"{value:.{len(number.split('.')[1])}f}" == number for number in re.findall(r"-?\d+\.\d\d+", text))


def test_the_table_shows_the_score_its_parts_the_confusion_matrix_and_the_trend(cli, files):
    run = cli("score", *files, *KEY_FLAGS)
    want = oracle.summary(TRUTH, RELEASE)
    assert run.returncode == 0
    for value in (want["score"], *want["penalties"].values(), *(one["r2_median"] for one in want["trend"].values())):
        assert shows(run.stdout, value), run.stdout
    for count in want["confusion"].values():
        assert re.search(rf"(?<![\d.]){count:,}(?![\d.])", run.stdout), run.stdout


def test_warnings_go_to_standard_error_and_pipes_get_plain_text(cli, files):
    run = cli("score", *files, *KEY_FLAGS)
    assert "negative" in run.stderr
    assert "negative" not in run.stdout
    assert not {"\x1b", "\r"} & set(run.stdout + run.stderr)


def test_json_is_the_summary_and_nothing_else(cli, files, tmp_path):
    summary = strict_json(cli("score", *files, *KEY_FLAGS, "--json", "--out", tmp_path / "result").stdout)
    assert summary == fs.load(tmp_path / "result").summary
    assert_same_figures(summary, fs.score(*files, **KEYS).summary)


def test_without_out_nothing_is_left(files, tmp_path):
    run = run_cli("score", *files, *KEY_FLAGS, cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    assert run.returncode == 0, run.stderr
    assert set(tmp_path.iterdir()) == set(files)


def test_a_failure_to_write_exits_3_and_leaves_nothing(cli, files, tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    cli("score", *files, *KEY_FLAGS)  # fills the kernels' cache, which the child could not write
    run = run_cli("score", *files, *KEY_FLAGS, "--out", tmp_path / "result", preexec_fn=no_room)
    assert (run.returncode, run.stdout) == (3, ""), run.stderr
    assert "Traceback" not in run.stderr
    assert set(tmp_path.iterdir()) == set(files)


def test_the_sample_scores_without_a_warning(cli):
    data = ROOT / "data"
    run = cli("score", data / "truth.csv", data / "release.csv", "--map", "dest", "--time", "month", "--json")
    summary = strict_json(run.stdout)
    assert (run.returncode, run.stderr, summary["rows"], summary["categories"]) == (0, "", 1260, 16)
    assert 0.6 < summary["score"] < summary["weighted_score"] < 1


def test_help_and_version(cli):
    assert "score" in cli("--help").stdout
    assert "--threshold" in cli("score", "--help").stdout
    assert fs.__version__ in cli("--version").stdout
    assert [cli(*given).returncode for given in (["--version"], ["--help"], ["score", "-h"], [])] == [0, 0, 0, 2]


def test_an_unknown_command_is_a_usage_error(cli):
    run = cli("scroe")
    assert (run.returncode, run.stdout) == (2, "")
    assert "scroe" in run.stderr
