"""A sweep's report, in a browser."""

import polars as pl

import fastscore as fs
from tests.helpers import KEYS, noisy_pair, wide
from tests.pages import flaws


def test_it_draws_the_chosen_measure_against_epsilon(tmp_path, visit):
    design = {"mechanism": "laplace,ahp", "epsilon": [0.5, 4], "bins": [5, 10], "repeats": 2, "gate": "score>0.5"}
    runs = fs.sweep(wide(noisy_pair()[0]), **KEYS, **design, out=tmp_path / "sweep").runs
    page = visit((tmp_path / "sweep" / "report.html").read_text(encoding="utf-8"))
    page.select_option("#measure", "Penalty: ranks change")
    page.select_option("#setting", "bins=10")
    curve = page.evaluate("document.getElementById('curves').data[1]")
    means = [runs.filter(mechanism="ahp", bins=10, epsilon=epsilon)["penalties.rcp"].mean() for epsilon in (0.5, 4)]
    assert (curve["name"], curve["x"], curve["y"]) == ("ahp", [0.5, 4], means)
    assert "all zeros" in page.inner_text(".plot figcaption")
    assert "Lower is better. In a gate, it is penalties.rcp." in page.inner_text("#meaning")
    assert not any("_" in title for title in page.locator("#measure option").all_text_contents())


def test_a_search_draws_each_mechanism_at_its_own_budgets(tmp_path, visit):
    design = {"mechanism": "laplace,geometric", "epsilon": "0.1..8", "repeats": 2, "gate": "score>0.8", "seed": 0}
    found = fs.sweep(
        wide(noisy_pair()[0]).filter(month=1).drop("month"), map_keys="area", **design, out=tmp_path / "sweep"
    )
    page = visit((tmp_path / "sweep" / "report.html").read_text(encoding="utf-8"))
    *curves, limit = page.evaluate("byId('curves').data")
    assert limit["y"] == [0.8, 0.8]
    assert {curve["name"] for curve in curves} == {"laplace", "geometric"}
    for curve in curves:
        assert curve["x"] == sorted(set(found.runs.filter(mechanism=curve["name"])["epsilon"]))
    least, name = min((own["epsilon"], own["mechanism"]) for own in found.summary["smallest_epsilon"])
    assert page.inner_text("#answer").startswith(f"Choose {name} at ε = {least:g}:")
    assert {"0.2", "2"} <= set(page.locator("#curves .xtick text").all_text_contents())
    assert flaws(page) == []


def test_it_opens_on_the_gates_measure_and_on_the_choice(tmp_path, visit):
    def best_at_two(counts, *, rho, sensitivity, **_):
        return counts + (0.2 + abs(sensitivity - 2)) / rho

    gate = "errors.cells.rmse<=0.3"
    design = {"mechanism": best_at_two, "rho": [0.01, 1, 9], "sensitivity": [1, 2], "repeats": 1, "gate": gate}
    fs.sweep(wide(noisy_pair()[0]), **KEYS, **design, out=tmp_path / "sweep")
    page = visit((tmp_path / "sweep" / "report.html").read_text(encoding="utf-8"))
    assert page.inner_text("#answer").startswith("Choose best_at_two with sensitivity=2 at ρ = 1 ")
    assert page.input_value("#setting") == "sensitivity=2"
    assert page.input_value("#measure") == "Error of cells: root mean square"
    (curve, limit), layout = page.evaluate("[byId('curves').data, byId('curves').layout]")
    assert (curve["x"], curve["marker"]["symbol"]) == ([0.01, 1, 9], ["circle-open", "star", "circle"])
    assert (layout["xaxis"]["title"]["text"], limit["y"][0]) == ("ρ", 0.3)
    assert f"Worst for {gate}" in page.locator("th").all_text_contents()


def test_a_budget_in_rho_under_the_pie_chart_metric(tmp_path):
    design = {"mechanism": "gaussian", "rho": [0.01, 1], "repeats": 1, "metric": "pie-chart"}
    low, high = fs.sweep(wide(noisy_pair()[0]), **KEYS, **design, out=tmp_path / "sweep").runs["score"]
    html = (tmp_path / "sweep" / "report.html").read_text(encoding="utf-8")
    assert f"scores {low:.2f} by gaussian at ρ = 0.01 (ε = 0.622) and {high:.2f} by gaussian at ρ = 1 (" in html
    assert ("the pie-chart metric" in html, "Penalty: ranks change" in html) == (True, False)


def test_the_measures_of_levels_and_tables_have_titles(tmp_path):
    truth = pl.DataFrame({"area": [*"aabb"], "kind": [*"xyxy"], "count": [9, 20, 30, 40]})
    design = {"level": {"area": ["area"]}, "table": {"kind": ["kind"]}, "count": "count", "epsilon": 1, "repeats": 1}
    fs.sweep(truth, **design, out=tmp_path / "sweep")
    html = (tmp_path / "sweep" / "report.html").read_text(encoding="utf-8")
    assert all(words in html for words in ("kind by area: mean miss, count", "The lowest score of any level"))
