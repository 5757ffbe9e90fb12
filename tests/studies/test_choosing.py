"""The budget that the gates choose, and how surely fresh releases pass at it."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fastscore as fs
from fastscore.studies.choices import SweepDesign
from fastscore.studies.gating import gate_findings, gates_on
from fastscore.studies.searching import explore, passing
from tests.helpers import arc, strict_json
from tests.studies.inference.support import MODEL, survey

CELLS = pl.DataFrame({"area": [*"aabbcc"], "page": [*"xyxyxy"], "count": [900, 800, 700, 600, 500, 400]})
LONG = {"map_keys": "area", "category": "page", "count": "count"}


def searched(pass_rate, seed):
    """Search among releases that pass by the toss of a coin, whose chance at each budget is known."""
    rng = np.random.default_rng(seed)

    def run(privacy, repeats):
        labels = {"mechanism": "laplace", "options": "", "epsilon": privacy.epsilon[0]}
        chance = pass_rate(labels["epsilon"])
        return [labels | {"repeat": repeat, "passed": bool(rng.random() < chance)} for repeat in repeats]

    design = SweepDesign.pick({"epsilon": "0.01..100", "gate": "miss<1"}, repeats=3)
    runs = pl.DataFrame(explore(design, run, lambda lines: passing(lines, ())))
    return gate_findings(gates_on("miss<1", ["miss"]), runs, design)["smallest_epsilon"][0]["epsilon"]


@pytest.mark.parametrize("cells", [1, 10, 1000])
def test_fresh_releases_pass_at_a_searchs_answer_and_it_wastes_little(cells):
    mean_miss = stats.gamma(cells, scale=1 / cells)  # Of Laplace noise at ε = 1, so a miss under 1 has cdf(ε).
    answers = np.array([searched(mean_miss.cdf, seed) for seed in range(60)])
    assert mean_miss.cdf(answers).mean() >= 0.97
    assert (mean_miss.cdf(answers) >= 0.95).mean() >= 0.9
    assert np.median(answers) <= 1.05 * mean_miss.ppf(0.995)


def test_a_search_has_no_answer_where_every_budget_often_fails():
    assert {searched(lambda _: 0.8, seed) for seed in range(20)} == {None}


def test_a_sweep_confirms_its_answer_and_says_how_surely():
    found = fs.sweep(CELLS, **LONG, epsilon="0.1..8", gate="errors.cells.mae<=1", repeats=3, seed=1)
    (answer,) = found.summary["smallest_epsilon"]
    bound = stats.binomtest(60, 60, alternative="greater").proportion_ci().low
    assert stats.gamma(6, scale=1 / 6).cdf(answer["epsilon"]) >= answer["least_pass_rate"] == pytest.approx(bound)
    misses = found.runs.filter(epsilon=answer["epsilon"])["errors.cells.mae"]
    assert (misses.n_unique(), answer["repeats"], misses.max() <= 1) == (60, 60, True)
    assert found.runs.filter(epsilon=answer["fails_below"])["errors.cells.mae"].max() > 1
    assert answer["fails_below"] < answer["epsilon"] <= 1.05 * answer["fails_below"]


def add_inverse(counts, *, rho, sensitivity, **_):
    return counts + sensitivity / rho


def test_the_budget_the_sensitivity_and_the_threshold_are_chosen_together(cli, tmp_path):
    CELLS.write_csv(truth := tmp_path / "truth.csv")
    flags = ["--map", "area", "--category", "page", "--count", "count", "--mechanism", f"{__name__}:add_inverse"]
    flags += ["--rho", "0.5..8", "--sensitivity", "2,20", "--release-threshold", "5,450", "--repeats", 1]
    said = cli("sweep", truth, *flags, "--gate", "errors.cells.mae<=2", "--out", tmp_path / "out").stdout
    summary = strict_json((tmp_path / "out" / "summary.json").read_text())
    answers = {(own["sensitivity"], own["release_threshold"]): own["rho"] for own in summary["smallest_epsilon"]}
    assert answers == {(2, 5): pytest.approx(1, abs=0.05), (2, 450): None, (20, 5): None, (20, 450): None}
    assert summary["recommended"]["rho"] == answers[2, 5]
    headline = f"add_inverse with sensitivity=2, release_threshold=5 at ρ = {answers[2, 5]:g} (ε = "
    assert headline in " ".join(said.split())


def test_a_gate_on_a_table_records_its_worst_line_whether_it_passes_or_not():
    def tenth_more(counts, epsilon, **_):
        return counts * (1 + 0.1 / epsilon)

    gates = ["by_map.release_total<=1800", "by_map.release_total>=0", "by_map[area=b].release_total==1430"]
    runs = fs.sweep(CELLS, **LONG, mechanism=tenth_more, epsilon=[1, 2], gate=gates, repeats=1).runs
    assert runs.select(gates).to_numpy() == pytest.approx(np.array([[1870, 990, 1430], [1785, 945, 1365]]))


PLOT = {"x": "x", "y": "y", "grid": 8, "mechanism": "laplace", "repeats": 2, "seed": 1, "measures": "ks"}


def test_scatter_recommends_the_least_budget_that_passes_though_a_smaller_one_looks_good():
    found = fs.scatter(arc(), **PLOT, epsilon=[5, 500, 5000], gate="ks<=0.0002")
    worst = dict(found.runs.group_by("epsilon").agg(pl.max("ks")).rows())
    assert worst[5] > 0.0002 >= worst[500]
    assert found.summary["recommendations"][0]["level"] == "preserves it well"
    assert found.summary["recommended"]["epsilon"] == 500


def test_scatter_recommends_a_drawing_that_passes_over_a_better_one_that_fails():
    found = fs.scatter(arc(), x="x", y="y", release=arc(), grid=[4, 16], measures=[], gate="utility<0.99")
    assert found.summary["recommended"]["measures"]["utility"]["mean"] < 0.99 < found.runs["utility"].max()


def test_nothing_is_recommended_if_nothing_passes(tmp_path):
    simulation = {"epsilon": 1e4, "repeats": 1, "seed": 1}
    studies = {
        "sweep": lambda out: fs.sweep(CELLS, **LONG, **simulation, gate="score>1", out=out),
        "scatter": lambda out: fs.scatter(arc(), **PLOT | simulation, gate="ks<0", out=out),
        "inference": lambda out: fs.inference(
            survey(), **MODEL, **simulation, mechanism="cell", gate="type_i<0", out=out
        ),
    }
    for name, study in studies.items():
        assert study(tmp_path / name).summary["recommended"] is None
        html = (tmp_path / name / "report.html").read_text(encoding="utf-8")
        assert ("Nothing is recommended" in html, "Recommended:" in html) == (True, False)
    assert not list(tmp_path.glob("scatter/plot.*"))
