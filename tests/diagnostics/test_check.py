"""`fastscore check` says what it found, and suggests a command that works."""

import json
import shlex

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEY_FLAGS, KEYS
from tests.tables.support import RELEASE, TRUTH, assert_says, long, records, save

EXPECTED = {
    "wide": (TRUTH, RELEASE),
    "long": (long(TRUTH), long(RELEASE)),
    "another name for the count": (long(TRUTH).rename({"count": "n"}), long(RELEASE).rename({"count": "n"})),
    "long against wide": (long(TRUTH), RELEASE),
    "records against wide": (records(TRUTH), RELEASE),
    "records against long": (records(TRUTH), long(RELEASE)),
    "stacked epsilons": (TRUTH, pl.concat(RELEASE.with_columns(epsilon=epsilon) for epsilon in (0.5, 2.0))),
    "a space in a name": (TRUTH.rename({"area": "police area"}), RELEASE.rename({"area": "police area"})),
}


@pytest.fixture
def check(tmp_path, cli):
    def run(truth, release, *flags):
        release.write_parquet(tmp_path / "release.parquet")
        paths = [save(tmp_path / "the truth.csv", truth.write_csv()), tmp_path / "release.parquet"]
        done = cli("check", *paths, *flags)
        return done.returncode, done.stderr + done.stdout

    return run


def suggested(said):
    command = said[said.rindex("fastscore score ") :].replace("\\\n", " ").splitlines()[0]
    return shlex.split(command)[1:]


@pytest.mark.parametrize("case", EXPECTED)
def test_without_flags_it_suggests_the_right_command(check, cli, case):
    status, said = check(*EXPECTED[case])
    assert status == 0, said
    run = cli(*suggested(said), "--json")
    assert run.returncode == 0, said + run.stderr
    summary, expected = json.loads(run.stdout), fs.score(TRUTH, RELEASE, **KEYS)
    assert summary["score"] == pytest.approx(expected.score), said
    assert summary["combined_score"] == pytest.approx(expected.summary["combined_score"]), said


def test_it_says_what_it_detected(check):
    status, said = check(TRUTH, long(RELEASE), *KEY_FLAGS, "--category", "kind")
    assert status == 0
    assert_says(said, "text", "Parquet", "wide", "long", "area", "month")
    assert {"--map", "area", "--time", "month", "--category", "kind"} <= set(suggested(said))


def test_it_reports_negatives(check):
    clean, negative = (check(TRUTH, release, *KEY_FLAGS)[1] for release in (RELEASE, RELEASE.with_columns(arson=-1)))
    assert negative != clean
    assert_says(negative, "negative", "6")


def test_it_reports_repeats(check):
    assert_says(check(TRUTH, pl.concat([RELEASE, RELEASE.head(1)]), *KEY_FLAGS)[1], "repeat", "--sum-duplicates")


def test_it_reports_the_overlap(check):
    assert_says(check(TRUTH, RELEASE.head(4), *KEY_FLAGS)[1], "2", "only")


def incidents(kind):
    """As the NIST challenge has them: days, hours and residents are small numbers too, as the types are."""
    rng, size = np.random.default_rng(0), 6000
    truth = pl.DataFrame(
        {
            "year": 2019,
            "month": rng.integers(1, 13, size),
            "day": rng.integers(1, 29, size),
            "hour": rng.integers(0, 24, size),
            "neighborhood": rng.integers(0, 30, size),
            kind: (rng.zipf(1.5, size) * 37) % 60,
            "sim_resident": rng.integers(0, 5000, size),
        }
    )
    keys = ["neighborhood", "year", "month"]
    release = truth.group_by(keys).agg((pl.col(kind) == code).sum().alias(str(code)) for code in range(60))
    return truth, release.select(pl.lit(1.0).alias("epsilon"), pl.all())


@pytest.mark.parametrize(("kind", "is_unsure"), [("incident_type", False), ("offence", True)])
def test_it_finds_the_column_whose_values_head_the_release(check, cli, kind, is_unsure):
    status, said = check(*incidents(kind))
    command = suggested(said)
    assert (status, command[command.index("--category") + 1], "--count" in command) == (0, kind, False), said
    assert ("Unsure: --category" in said) == is_unsure
    assert json.loads(cli(*command, "--json").stdout)["score"] == 1
