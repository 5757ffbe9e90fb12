import datetime as dt
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import fastscore as fs
from fastscore.core.settings import Metric
from fastscore.diagnostics.explain.steps import break_down_row
from fastscore.engine.plan import rules_for
from tests import oracle
from tests.helpers import KEY_FLAGS, KEYS, assert_same_figures, noisy_pair, strict_json, wide, write_pair

PAPER = [36, 41, 0, 0, 0, 58, 0, 0, 33, 0], [40, 43, 6, 7, 1, 58, 0, 11, 34, 7]
TRUTH, RELEASE = noisy_pair()


def one_row(counts):
    return {("north", 2): {f"c{number}": count for number, count in enumerate(counts)}}


def figures_of(steps):
    totals = {f"{side}_total": steps[side]["total"] for side in ("truth", "release")}
    return {"score": steps["score"], "blind": steps["blind"], **steps["penalties"], **totals}


def assert_is_row(steps, truth, release):
    want = oracle.row_score(truth, release)
    assert_same_figures(figures_of(steps), {name: want[name] for name in figures_of(steps)})


def test_the_papers_example(cli, tmp_path):
    paths = write_pair(tmp_path, *map(one_row, PAPER))
    steps = strict_json(cli("explain", *paths, *KEY_FLAGS, "--row", "north,2", "--json").stdout)
    assert steps["score"] == pytest.approx(0.425398, abs=1e-6)
    bins = {line["category"]: (line["truth"]["bin"], line["release"]["bin"]) for line in steps["categories"]}
    assert [bins[name] for name in ("c0", "c1", "c2", "c5", "c7")] == [(6, 7), (7, 7), (1, 1), (10, 10), (1, 2)]
    text = " ".join(cli("explain", *paths, *KEY_FLAGS).stdout.split())
    for words in ("true counts", "dropped", "release alone: 'c7'", "0.1746 + 0.2000 + 0.0000 + 0.2000, 1) = 0.4254"):
        assert words in text


COUNTS = st.integers(0, 20) | st.integers(0, 2**48) | st.integers(0, 30).map(lambda tenths: tenths / 10)


@settings(max_examples=300)
@given(
    cells=st.lists(st.tuples(COUNTS, COUNTS | st.just(-3)), min_size=1, max_size=8),
    threshold=st.sampled_from([0, 0.05, 0.07, 0.25, 0.5, 1]),
    bins=st.sampled_from([1, 2, 10, 1000]),
    mode=st.sampled_from(["flat", "scaled"]),
)
@example(cells=[(7, 0.7), (93, 9.3)], threshold=0.07, bins=10, mode="flat")
@example(cells=[(10**14 - 1, 0.1), (9 * 10**14, 0.9)], threshold=0.05, bins=10, mode="flat")
def test_decisions_are_the_oracles_and_give_the_kernels_penalties(cells, threshold, bins, mode):
    sides = np.array(cells, float).T
    settings = {"threshold": threshold, "bins": bins, "rank_mode": mode}
    steps = break_down_row(*sides, range(len(cells)), rules_for(Metric(**settings), len(cells)))
    scored = fs.score_arrays(*sides[:, None], **settings)
    lines = steps["categories"]
    for side, published in zip(("truth", "release"), sides, strict=True):
        counts = [max(Fraction(count), Fraction(0)) for count in published]
        kept = oracle.keep(counts, Fraction(str(threshold)))
        want = list(zip(map(bool, kept), oracle.bins_of(kept, counts, bins), strict=True))
        for line in lines:
            assert (line[side]["kept"], line[side]["bin"]) == want[line["category"]]
    moves = sum(line["bins_moved"] if mode == "scaled" else line["bins_moved"] > 0 for line in lines)
    assert scored.rcp[0] == pytest.approx(0.1 * moves)
    assert scored.mpp[0] == pytest.approx(0.2 * sum(line["false_presence"] for line in lines))


@pytest.mark.parametrize("layout", ["wide", "long", "records", "repeated"])
def test_every_layout(layout):
    long = wide(TRUTH).unpivot(index=["area", "month"], variable_name="kind", value_name="count")
    records = long.filter(pl.col("count") > 0)
    records = records[np.repeat(np.arange(records.height), records["count"])].drop("count")
    truth, options = {
        "wide": (wide(TRUTH), {}),
        "long": (long, {"category": "kind"}),
        "records": (records, {"category": "kind"}),
        "repeated": (records.with_columns(count=1), {"category": "kind", "sum_duplicates": True}),
    }[layout]
    steps = fs.explain(truth, wide(RELEASE), row="month=3.0, area=area0002", **KEYS, **options)
    assert steps["row"] == {"area": "area0002", "month": 3}
    assert_is_row(steps, TRUTH["area0002", 3], RELEASE["area0002", 3])


def test_the_default_is_the_worst_row_which_may_be_on_one_side_only():
    release = {key: cells for key, cells in TRUTH.items() if key != ("area0001", 4)}
    steps = fs.explain(wide(TRUTH), wide(release), **KEYS)
    assert (steps["row"], steps["worst_of"], steps["score"]) == ({"area": "area0001", "month": 4}, 24, 0)
    assert (steps["truth"]["listed"], steps["release"]["listed"]) == (True, False)


def test_groups_share_a_truth():
    release = pl.concat([wide(TRUTH).with_columns(epsilon=10.0), wide(RELEASE).with_columns(epsilon=0.5)])
    exact = fs.explain(wide(TRUTH), release, by="epsilon", row="10.0,area0002,3", **KEYS)
    worst = fs.explain(wide(TRUTH), release, by="epsilon", row=("area0002", 3), **KEYS)
    assert (exact["score"], worst["row"]["epsilon"], worst["worst_of"]) == (1, 0.5, 2)
    assert_is_row(worst, TRUTH["area0002", 3], RELEASE["area0002", 3])


@pytest.mark.parametrize("row", ["^a.*$=Washington, DC,score=2019-02-17", '"Washington, DC",2019-02-01'])
def test_odd_names_commas_and_dates(row):
    days = [dt.date(2019, 2, 3), dt.date(2019, 2, 3), dt.date(2019, 3, 3)]
    table = pl.DataFrame({"^a.*$": ["Washington, DC", None, "x"], "score": days, "n": [1, 2, 3]})
    keys = {"map_keys": "^a.*$", "time_keys": "score", "time_unit": "month"}
    steps = fs.explain(table, table, row=row, **keys)
    assert (steps["row"], steps["truth"]["total"]) == ({"^a.*$": "Washington, DC", "score": "2019-02-01"}, 1)
    assert fs.explain(table, table, row={"^a.*$": None}, **keys)["truth"]["total"] == 2


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("area=aera0001,month=2", "Did you mean 'area0001'"),
        ("area0001,June", "first values are '1', '2'"),
        ("aera=area0001", "Did you mean 'area'"),
        ("area0001", "a value for each of 'area', 'month'"),
        ("month=1,month=2", "twice"),
    ],
)
def test_a_row_that_is_not_there(row, words):
    with pytest.raises(fs.InputError, match=words):
        fs.explain(wide(TRUTH), wide(RELEASE), row=row, **KEYS)


def test_a_long_row_is_abridged_and_labels_stay_text(cli, tmp_path):
    truth = {("[red]x", 1): {f"c{number}": 1 for number in range(60)}}
    release = {("[red]x", 1): truth["[red]x", 1] | {"[bold]odd": 50}}
    (tmp_path / "job.toml").write_text('map = "area"\ntime = "month"\nout = "result"\ngate = "score>=1"\n')
    done = cli("explain", *write_pair(tmp_path, truth, release), "--config", tmp_path / "job.toml")
    assert done.returncode == 0
    assert all(words in done.stdout for words in ("[red]x", "[bold]odd", "36 more categories"))
    assert not (tmp_path / "result").exists()
