"""A scatter study's report, in a browser."""

import numpy as np
import pytest

import fastscore as fs
from tests.helpers import arc

HOSTILE = "</script><img src=x onerror=alert(1)> $\\frac$ 点"
PIXELS = "canvas => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"


def shades(canvas, size):
    return 255 - np.reshape(canvas.evaluate(PIXELS), (size, size, 4))[::-1, :, 0].T


def test_the_truth_stands_beside_each_candidate(tmp_path, visit):
    points = arc().rename({"y": HOSTILE})
    design = {"mechanism": "laplace,geometric,ahp", "epsilon": [0.1, 1], "grid": [8, 16], "repeats": 2, "seed": 0}
    study = fs.scatter(points, x="x", y=HOSTILE, **design, measures="ks", task="clusters", out=tmp_path / "out")
    page = visit((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    truth, best = np.histogram2d(*points, 16)[0], study.summary["recommended"]
    (plot,) = study.plots.filter(**{name: best[name] for name in ("mechanism", "epsilon", "grid")})["release"]
    assert page.locator(".candidate").count() == 12
    assert np.array_equal(shades(page.locator(".candidate [data-truth]").last, 16), np.rint(255 * truth / truth.max()))
    assert shades(page.locator("[data-candidate]").first, best["grid"]).ravel().tolist() == plot.to_list()
    assert HOSTILE in page.inner_text("main")
    assert all(name in page.inner_text("#comparisons") for name in ("Friedman", "Conover"))
    page.select_option("#measure", "Kolmogorov-Smirnov distance")
    assert [curve["name"] for curve in page.evaluate("byId('curves').data")] == ["ahp", "geometric", "laplace"]


@pytest.mark.parametrize(
    ("epsilon", "headline"),
    [
        ([0.001, 50, 100], "Choose geometric at ε = 50: the smallest budget tried that preserves the picture well"),
        ([0.001], "No budget tried preserves the picture well: at best, laplace at ε = 0.001 loses it"),
    ],
)
def test_the_headline_says_why_a_drawing_is_recommended(tmp_path, visit, epsilon, headline):
    design = {"mechanism": "laplace,geometric", "epsilon": epsilon, "grid": 16, "repeats": 2, "seed": 0}
    fs.scatter(arc(), x="x", y="y", x_range=(-3, 4), **design, measures="ks", out=tmp_path / "out")
    page = visit((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert page.inner_text("h1") == headline
    assert page.locator(".axis.x").first.inner_text().split() == ["-3", "x", "4"]
    assert page.locator(".axis.y").count() == page.locator("canvas").count()
    assert (page.locator("details").count(), "Wilcoxon" in page.inner_text("#comparisons")) == (0, True)


def test_it_opens_on_the_gates_measure_and_draws_what_passes(tmp_path, visit):
    design = {"mechanism": "laplace", "epsilon": [5, 500], "grid": 8, "repeats": 1, "seed": 1, "gate": "ks<=0.0002"}
    fs.scatter(arc(), x="x", y="y", **design, measures="ks", out=tmp_path / "out")
    page = visit((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert page.inner_text("h1").startswith("Choose laplace at ε = 500:")
    assert page.locator("[data-candidate]").first.get_attribute("data-candidate") == "1"
    assert page.input_value("#measure") == "Kolmogorov-Smirnov distance"
    assert page.evaluate("byId('curves').data.at(-1).y[0]") == 0.0002


def test_a_release_that_was_brought(tmp_path, visit):
    fs.scatter(arc(), x="x", y="y", release=arc(seed=1), grid=[8, 16], out=tmp_path / "out")
    page = visit((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert (page.locator(".candidate").count(), "imulation" in page.inner_text("body")) == (2, False)
