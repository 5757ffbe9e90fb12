"""Gates, and flags from a file."""

import polars as pl
import pytest

import fastscore as fs
from fastscore.core.wording import in_keywords
from tests import oracle
from tests.helpers import KEY_FLAGS, KEYS, noisy_pair, run_cli, strict_json, wide, write_pair

TRUTH, RELEASE = noisy_pair()


def score(*gates, **options):
    return fs.score(wide(TRUTH), wide(RELEASE), **KEYS, gate=list(gates), **options)


def test_a_table_gate_names_the_worst_segments_first():
    scores = {area: figures["score"] for area, figures in oracle.tables(TRUTH, RELEASE)["by_map"].items()}
    order = sorted(scores, key=scores.get)
    result = score(f"by_map.score >= {(scores[order[1]] + scores[order[2]]) / 2}", "rows==24")
    failed, held = result.gates
    assert (result.passed, held["passed"], failed["checked"], failed["failed"]) == (False, True, 4, 2)
    assert failed["failures"] == [{"where": {"area": area}, "value": pytest.approx(scores[area])} for area in order[:2]]


def test_a_summary_gate_is_for_every_group_and_not_their_pool():
    nothing = wide(TRUTH).with_columns(pl.col("^kind.*$") * 0)
    release = pl.concat([wide(TRUTH).with_columns(epsilon=4), nothing.with_columns(epsilon=1)])
    result = fs.score(wide(TRUTH), release, **KEYS, by="epsilon", gate="score>=0.4")
    assert result.score > 0.4
    assert [failure["where"] for failure in result.gates[0]["failures"]] == [{"epsilon": 1}]


@pytest.mark.parametrize(("operator", "holds"), {">=": True, "<=": True, "==": True, ">": False, "<": False}.items())
def test_a_value_within_rounding_of_the_limit_is_on_it(operator, holds):
    truth, release = (pl.DataFrame({"area": ["x"], "a": [9], "b": [n], "c": [n], "d": [n]}) for n in (9, 3))
    result = fs.score(truth, release, map_keys="area", gate=f"rows.rcp{operator}0.3")
    assert result.summary["penalties"]["rcp"] != 0.3
    assert result.passed is holds


@pytest.mark.parametrize("gate", ["trend.by_map.r2_mean>=-9", "by_map.r2>=-9", "combined_score<=1"])
def test_an_undefined_value_fails(gate):
    table = pl.DataFrame({"area": ["x"], "a": [1]})
    assert fs.score(table, table, map_keys="area", gate=gate).gates[0]["failures"][0]["value"] is None


@pytest.mark.parametrize("gate", ["errors.cells.mae<100", "by_size.rmse<100"])
def test_a_gate_on_an_error_measure_turns_them_on(gate):
    result = score(gate)
    assert (result.passed, result.summary["settings"]["errors"]) == (True, True)


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ("score", "quotes"),
        ("score>=nan", "number"),
        ("score>=0.5 or True", "number"),
        ("len('a')>0", "field"),
        ("by_mpa.score>0", "by_map.score"),
        ("r2_median>0", "trend.by_map.r2_median"),
        ("map_series.r2>0", "--trend-window"),
    ],
)
def test_a_bad_gate_is_refused(gate, words):
    with pytest.raises(fs.InputError, match=in_keywords(words)):
        score(gate)


def test_a_failure_exits_1_keeps_the_result_and_quotes_no_true_total(tmp_path):
    table = pl.DataFrame({"area": ["[b]east"], "a": [73519]})
    table.write_csv(tmp_path / "t.csv")
    gates = ["--gate", "by_map.truth_total<5", "--gate", "by_map.score<0.5"]
    run = run_cli("score", "t.csv", "t.csv", "--map", "area", *gates, "--out", "result", "--quiet", cwd=tmp_path)
    assert run.returncode == 1
    assert "by_map.score<0.5 failed in 1 of 1 segment: area='[b]east' is 1. The limit is 0.5." in run.stderr
    assert "73519" not in run.stderr + run.stdout
    assert [verdict["passed"] for verdict in fs.load(tmp_path / "result").gates] == [False, False]


def test_a_config_file_lies_under_the_flags_and_its_gates_stay(tmp_path):
    paths = write_pair(tmp_path, TRUTH, RELEASE)
    (tmp_path / "c.toml").write_text(
        'map = "area"\ntime = ["month"]\nbins = 5\nrank-penalty = 0.5\njson = true\nout = "result"\ngate = "score>1"\n'
    )
    run = run_cli("score", *paths, "--config", tmp_path / "c.toml", "--rank-penalty", "0.05", "--gate", "rows>1")
    summary = strict_json(run.stdout)
    assert summary["score"] == pytest.approx(oracle.summary(TRUTH, RELEASE, bins=5, rank_penalty=0.05)["score"])
    assert (run.returncode, [verdict["gate"] for verdict in summary["gates"]]) == (1, ["score>1", "rows>1"])
    assert fs.load(tmp_path / "result").summary == summary


@pytest.mark.parametrize(
    ("text", "words"),
    [("treshold = 0.1", "threshold"), ("bins = ", "TOML"), ('errors = "no"', "true or false"), ("out = 3", "path")],
)
def test_a_bad_config_file_is_refused(tmp_path, text, words):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(fs.InputError, match=words):
        score(config=tmp_path / "c.toml")


def test_a_missing_config_file_is_bad_input(tmp_path):
    run = run_cli("score", "a", "b", *KEY_FLAGS, "--config", tmp_path / "absent.toml")
    assert (run.returncode, "absent.toml" in run.stderr) == (2, True)


def test_a_table_with_no_rows_fails():
    zeros = pl.DataFrame({"area": ["x"], "month": [1], "a": [0]})
    assert not fs.score(zeros, zeros, **KEYS, gate="by_category_time.release_total>0").passed


def test_the_error_of_a_vanished_area_is_not_quoted(tmp_path, cli):
    (tmp_path / "t.csv").write_text("area,a\nx,5\ny,48211\n")
    (tmp_path / "r.csv").write_text("area,a\nx,5\n")
    run = cli("score", tmp_path / "t.csv", tmp_path / "r.csv", "--map", "area", "--gate", "by_size.mae<10")
    assert (run.returncode, "by_size.mae" in run.stderr, "48211" in run.stderr) == (1, True, False)


@pytest.mark.parametrize(
    ("limit", "number"),
    [("rows", 24), ("2 * rows - 1", 47), ("rows*0.5+1e1", 22), ("coverage.truth_only_rows-1", -1)],
)
def test_a_limit_may_follow_another_figure(limit, number):
    tables = map(wide, noisy_pair())
    (verdict,) = fs.score(*tables, **KEYS, gate=f"categories>={limit}").gates
    assert (verdict["limit"], verdict["passed"]) == (number, number <= 5)


@pytest.mark.parametrize(
    ("gate", "words"), [("score>=weighted_scor", "Did you mean 'weighted_score'"), ("by_map.score>=score", "a number")]
)
def test_a_limit_that_cannot_follow_a_figure_is_refused(gate, words):
    with pytest.raises(fs.InputError, match=words):
        fs.score(*map(wide, noisy_pair()), **KEYS, gate=gate)


def test_a_limit_that_follows_a_true_total_is_not_shown():
    truth = pl.DataFrame({"sex": ["F", "M"] * 4711})
    with pytest.raises(fs.GateError, match="The limit is confidential") as caught:
        fs.marginals(truth, truth.head(10), gate="release_records>=truth_records").raise_for_gates()
    assert "9422" not in str(caught.value)
