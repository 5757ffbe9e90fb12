"""A sweep's report, in a browser."""

import fastscore as fs
from tests.helpers import KEYS, noisy_pair, wide


def test_it_draws_the_chosen_measure_against_epsilon(tmp_path, visit):
    design = {"mechanism": "laplace,ahp", "epsilon": [0.5, 4], "bins": [5, 10], "repeats": 2, "gate": "score>0.5"}
    runs = fs.sweep(wide(noisy_pair()[0]), **KEYS, **design, out=tmp_path / "sweep").runs
    page = visit((tmp_path / "sweep" / "report.html").read_text(encoding="utf-8"))
    page.select_option("#measure", "penalties.rcp")
    page.select_option("#setting", "bins=10")
    curve = page.evaluate("document.getElementById('curves').data[1]")
    means = [runs.filter(mechanism="ahp", bins=10, epsilon=epsilon)["penalties.rcp"].mean() for epsilon in (0.5, 4)]
    assert (curve["name"], curve["x"], curve["y"]) == ("ahp", [0.5, 4], means)
    assert "all zeros" in page.inner_text("#curves")
