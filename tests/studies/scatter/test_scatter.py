"""The scatter study."""

import json

import numpy as np
import polars as pl
import pytest
from matplotlib.image import imread
from polars.testing import assert_frame_equal
from scipy import stats

import fastscore as fs
from fastscore.core import machine
from fastscore.core.wording import in_keywords
from fastscore.studies.scatter.collapse import crossing
from fastscore.visual.utility import LEVEL_CUTS, LEVELS
from tests.helpers import arc

POINTS = arc()
PLOT = {"x": "x", "y": "y", "x_range": "0,1", "y_range": "0,1"}
SWEEP = PLOT | {"mechanism": "laplace,geometric,ahp", "epsilon": [0.01, 3], "grid": [8, 32], "repeats": 3, "seed": 1}


def binned(frame, size):
    return np.histogram2d(frame["x"], frame["y"], size, [(0, 1), (0, 1)])[0]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("scatter") / "out"
    return fs.scatter(POINTS, **SWEEP, measures="ms_ssim,ks", task="correlation", out=out), out


def test_a_release_is_drawn_against_the_finest_truth_and_counted_against_its_own():
    release = arc(seed=1, spread=0.1)
    (run,) = fs.scatter(POINTS, release=release, grid="8,16", **PLOT).runs.filter(grid=8, scale="sqrt").to_dicts()
    picture = np.kron(np.sqrt(binned(release, 8)), np.ones((2, 2)))
    pair = binned(POINTS, 8), binned(release, 8)
    assert run["utility"] == pytest.approx(fs.visual.utility(binned(POINTS, 16), picture))
    assert run["ms_ssim"] == pytest.approx(fs.visual.ms_ssim(binned(POINTS, 16), picture))
    assert [run["emd"], run["apqe"], run["ks"]] == [
        fs.visual.emd(*pair),
        fs.visual.apqe(*pair),
        max(fs.visual.ks(*pair)),
    ]


def test_the_truth_itself_is_best_at_the_finest_grid_and_the_plainest_scale():
    best = fs.scatter(POINTS, release=POINTS, grid="8,16", **PLOT).summary["recommended"]
    assert (best["grid"], best["scale"], best["level"]) == (16, "linear", LEVELS[-1])


def test_a_release_with_nothing_in_it_has_defined_answers():
    summary = fs.scatter(POINTS, release=np.zeros((8, 8)), **PLOT).summary
    assert (summary["recommended"]["level"], summary["recommended"]["measures"]["emd"]["mean"]) == (LEVELS[0], None)
    assert any(warning.startswith("emd is undefined for 1 release") for warning in summary["warnings"])


def test_it_recommends_the_best_mean_and_a_finer_grid_for_less_noise(swept):
    study = swept[0]
    means = study.runs.group_by("epsilon", "mechanism", "grid", "scale").agg(pl.mean("utility"))
    for line in study.summary["recommendations"]:
        assert line["measures"]["utility"]["mean"] == pytest.approx(
            means.filter(epsilon=line["epsilon"])["utility"].max()
        )
    assert [line["grid"] for line in study.summary["recommendations"]] == [8, 32]
    assert study.summary["recommended"]["epsilon"] == 3


def test_friedman_is_of_each_mechanism_at_its_best(swept):
    runs = swept[0].runs.with_columns(mean=pl.mean("utility").over("mechanism", "epsilon", "grid", "scale"))
    best = runs.sort("mean").unique(["mechanism", "epsilon", "repeat"], keep="last").sort("epsilon", "repeat")
    expected = stats.friedmanchisquare(*(runs["utility"] for runs in best.partition_by("mechanism")))
    overall = swept[0].summary["comparisons"]["mechanisms"][0]
    assert (overall["p"], len(overall["pairs"])) == (pytest.approx(expected.pvalue), 3)


def test_the_picture_is_lost_below_the_collapse_and_not_above(swept):
    epsilon = swept[0].summary["collapse"][0]["epsilon"]
    design = SWEEP | {"mechanism": "laplace", "epsilon": [epsilon / 2, epsilon * 2], "seed": 2, "measures": []}
    below, above = (
        line["measures"]["utility"]["mean"] for line in fs.scatter(POINTS, **design).summary["recommendations"]
    )
    assert below < LEVEL_CUTS[0] < above


@pytest.mark.parametrize(
    ("edge", "outcome"), [(0.003, "found"), (70, "found"), (1e-9, "survives_down_to"), (1e9, "collapsed_up_to")]
)
def test_the_search_for_the_collapse(edge, outcome):
    found = crossing(lambda epsilon: epsilon >= edge, 1.0)
    assert found["outcome"] == outcome
    assert outcome != "found" or edge <= found["epsilon"] <= 1.1 * edge


def test_epsilon_converts_as_in_the_papers_table():
    summary = fs.scatter(POINTS, **PLOT, epsilon=0.1, mechanism="laplace", grid=4, repeats=1, measures=[]).summary
    assert [line["equivalent_epsilon"] for line in summary["conversions"]] == pytest.approx(
        [0.1, 0.05, 0.01, 0.005, 5e-4]
    )


def test_runs_depend_on_neither_threads_nor_other_runs(swept):
    alone = fs.scatter(POINTS, **SWEEP | {"mechanism": "ahp"}, measures="ms_ssim,ks", threads=1).runs
    assert_frame_equal(alone, swept[0].runs.filter(mechanism="ahp"))


def test_the_folder_holds_the_plot_the_right_way_up_and_marked(swept):
    study, out = swept
    assert json.loads((out / "summary.json").read_text()) == study.summary
    assert_frame_equal(pl.read_parquet(out / "plots.parquet"), study.plots)
    assert "SIMULATION" in (out / "plot.svg").read_text()
    darkness = 1 - imread(out / "plot.png")[130:-130, 130:-40, 0]
    (upper_left, _), (lower_left, lower_right) = (
        [part.mean() for part in np.array_split(half, 2, axis=1)] for half in np.array_split(darkness, 2)
    )
    assert min(lower_left, lower_right) > 5 * upper_left
    assert "DAWA" in study.summary["advice"][0]


def test_the_command(cli, tmp_path):
    POINTS.write_csv(data := tmp_path / "points.csv")
    common = ["scatter", data, "--x", "x", "--y", "y", "--grid", 8]
    swept = cli(*common, "--epsilon", 1, "--repeats", 2, "--task", "clusters", "--out", tmp_path / "out")
    assert (swept.returncode, "collapses below" in swept.stdout, "not private" in swept.stderr) == (0, True, True)
    assert cli(*common, "--release", data, "--out", tmp_path / "out").returncode == 2
    brought = cli(*common, "--release", data, "--out", tmp_path / "out", "--overwrite")
    assert (brought.returncode, LEVELS[-1] in brought.stdout) == (0, True)
    assert "scagnostics" in brought.stdout
    assert "SIMULATION" not in (tmp_path / "out" / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--release, or values"),
        ({"release": POINTS, "epsilon": 1}, "Give one of them"),
        ({"epsilon": 1, "task": "outliers"}, "--task must be"),
        ({"epsilon": 1, "objective": "emd"}, "--objective must be"),
        ({"epsilon": 1, "bins": 3}, "no setting 'bins'"),
    ],
)
def test_refusals_leave_nothing(tmp_path, options, message):
    with pytest.raises(fs.InputError, match=in_keywords(message)):
        fs.scatter(POINTS, **PLOT, **options, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_grids_that_do_not_divide_each_other_are_drawn_where_they_lie():
    (run,) = fs.scatter(POINTS, release=POINTS, grid="12,16", scale="linear", **PLOT).runs.filter(grid=12).to_dicts()
    pair = [np.kron(binned(POINTS, size), np.ones((48 // size,) * 2)) for size in (16, 12)]
    assert [run["utility"], run["ms_ssim"]] == pytest.approx([fs.visual.utility(*pair), fs.visual.ms_ssim(*pair)])


def test_an_emd_that_would_not_fit_does_not_end_the_sweep(monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 10**7)
    design = SWEEP | {"mechanism": "laplace", "epsilon": 1, "grid": [8, 128], "repeats": 1, "scale": "linear"}
    study = fs.scatter(POINTS, **design, measures="emd")
    assert study.runs["emd"].is_null().to_list() == [False, True]
    assert any(warning.startswith("emd is undefined for 1 release") for warning in study.summary["warnings"])


def test_long_labels_stay_within_the_plot(tmp_path):
    name = "distance flown between the two airports, " * 3
    fs.scatter(POINTS.rename({"x": name}), x=name, y="y", release=np.eye(4), measures=[], out=tmp_path / "out")
    assert imread(tmp_path / "out" / "plot.png")[:, [0, 1, -2, -1]].min() == 1


def test_the_rating_page_never_replaces_its_own_input(swept):
    with pytest.raises(fs.InputError, match="made from"):
        fs.build_rating_page(swept[1], swept[1] / "summary.json", overwrite=True)
    assert json.loads((swept[1] / "summary.json").read_text()) == swept[0].summary
