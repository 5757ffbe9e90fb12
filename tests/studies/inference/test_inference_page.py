"""An inference study's report, in a browser."""

import polars as pl
import pytest

import fastscore as fs
from fastscore.studies.inference.view import answer
from tests.pages import flaws
from tests.studies.inference.support import MODEL, survey

HOSTILE = "z</script><a href='https://example.invalid'>part</a>"


def renamed(records):
    return records.with_columns(pl.col("job").replace("part", HOSTILE))


def test_a_sweep_has_the_papers_figures(tmp_path, visit):
    design = MODEL | {"split_by": "sex", "mechanism": "cell,basic", "epsilon": [0.05, 1], "repeats": 3, "trees": 5}
    runs = fs.inference(survey(), **design, seed=0, out=tmp_path / "out").runs.filter(sex="m", mechanism="basic")
    page = visit((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    page.select_option("#pooled", "ill = yes, where sex = m")
    figures = {
        "odds_ratio_distance": pl.mean("odds_ratio_distance"),
        "type_i_rate": pl.mean("type_i") / 5,
        "type_ii_rate": pl.mean("type_ii") / 5,
        "good_runs": pl.mean("good_run"),
    }
    for chart, figure in figures.items():
        expected = runs.group_by("epsilon", maintain_order=True).agg(y=figure)["y"].to_list()
        assert page.evaluate(f"byId('{chart}').data[1].y") == pytest.approx(expected)


def test_the_forest_plot_and_the_flips_keep_text_as_text(tmp_path, visit):
    release = renamed(survey(seed=1, effect=0))
    lines = fs.inference(renamed(survey()), release=release, **MODEL, out=tmp_path / "out").coefficients
    page = visit((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    ratios = page.evaluate("byId('forest').data.map((trace) => trace.x)")
    assert ratios == [lines["truth_odds_ratio"].to_list(), lines["release_odds_ratio"].to_list()]
    assert page.locator("#flips li").count() == lines["flip"].count() > 0
    assert all(HOSTILE in page.text_content(place) for place in ("#flips", "#forest"))
    assert page.locator("main a").count() == 0
    assert page.inner_text("#answer") == f"No: {lines['flip'].count()} of {lines.height} conclusions flipped."
    assert set(page.locator("thead th").all_text_contents()[1:]) <= set(page.locator("#terms dt").all_text_contents())


def test_it_opens_on_the_gates_choice_and_keeps_long_names_whole(tmp_path, visit):
    stem = "employed in the manufacture of machinery and equipment that is not classified anywhere else, "
    records = survey().with_columns(job=stem + pl.col("job"))
    design = MODEL | {"rho": [1, 1e4], "repeats": 2, "seed": 0, "gate": "odds_ratio_distance<=0.0001"}
    found = fs.inference(records, **design, out=tmp_path / "out")
    assert found.runs.filter(rho=1).select("type_i", "type_ii").sum_horizontal().sum() == 0  # Yet it fails the gate.
    page = visit((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert page.inner_text("#answer").startswith("Choose gaussian at ρ = 10000 (")
    assert page.input_value("#release").startswith("gaussian at ρ = 10000 (")
    assert page.evaluate("byId('odds_ratio_distance').data.at(-1).y[0]") == 0.0001
    flaws(page)
    page.wait_for_function("!byId('forest').textContent.includes('…')")
    assert f"job: {stem}part (against {stem}full)" in " ".join(page.locator(".annotation").all_text_contents())
    assert flaws(page) == []


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ({None: (0, 0)}, "Yes: no conclusion flipped."),
        ({None: (0, 1)}, "It cannot be said"),
        ({1: (0, 0), 2: (1, 0), 4: (0, 0), 8: (0, 0)}, "Yes, with cell at ε = 4 and at each larger ε tried: no"),
        ({1: (0, 0), 2: (3, 0)}, "Not always: even with cell at ε = 2, 15.0% of the conclusions flipped."),
    ],
)
def test_the_answer_trusts_neither_luck_nor_a_flagged_fit(outcomes, expected):
    cell = {"mechanism": "cell", "options": "", "type_i": 0, "reversed": 0}
    lines = [cell | {"epsilon": at, "type_ii": flips, "flagged": flags} for at, (flips, flags) in outcomes.items()]
    summary = {"results": lines, "odds_ratios": lines * 5, "settings": {"repeats": 4}, "gates": []}
    assert answer(summary | {"simulation": None not in outcomes}).startswith(expected)
