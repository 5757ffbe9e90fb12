"""The rating page, in a browser."""

import json

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.studies.tasks import TASKS
from tests.pages import flaws
from tests.scatter_folders import rating_file, scatter_folder

# From a copy, since Chromium complains when one canvas is read again and again.
PIXELS = """canvas => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  return [...copy.getImageData(0, 0, canvas.width, canvas.height).data];
}"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "sweep"


def start(page, name="rater"):
    page.fill("#name", name)
    page.press("#name", "Enter")
    return page


def shades(page, side):
    """Read a canvas back: its rows run downwards, and its values are of light."""
    light = np.array(page.eval_on_selector(f"#{side}", PIXELS)[::4])
    return (255 - light.reshape(int(len(light) ** 0.5), -1))[::-1].T.ravel().tolist()


def shown(page, plots):
    """The plot on the screen, known by its pixels alone."""
    pair = shades(page, "truth"), shades(page, "release")
    return next(row for row in plots.iter_rows(named=True) if (row["truth"], row["release"]) == pair)


def walk(page, plots):
    """Every question from here on, unanswered."""
    seen = []
    while not page.is_visible("#ending"):
        if page.is_visible("#question"):
            seen.append((page.inner_text("#question .definition"), shown(page, plots)["plot"]))
        page.keyboard.press("ArrowRight")
    return seen


def save(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return path


def load(page, path):
    with page.expect_file_chooser() as chooser:
        page.click(".load:visible")
    chooser.value.set_files(path)
    return page.inner_text(f"#message:has-text('{path.name}')")


def test_the_source_tells_nothing_but_the_pictures(tmp_path, folder):
    plots = scatter_folder(folder)
    html = fs.build_rating_page(folder).html
    scatter_folder(other := tmp_path / "other")
    relabelled = plots.reverse().with_columns(mechanism=pl.lit("ahp"), epsilon=9.0, utility=0.0, scale=pl.lit("log"))
    relabelled.write_parquet(other / "plots.parquet")
    assert fs.build_rating_page(other).html == html
    assert len(html) < 50_000


def test_each_rater_has_an_order_of_their_own_within_each_task(tmp_path, folder, visit):
    first, second = scatter_folder(folder), scatter_folder(tmp_path / "b", 2, task="correlation", seed=1, grid=3)
    plots = pl.concat([first, second])
    page = start(visit(fs.build_rating_page([folder, tmp_path / "b"]).html), "rater 1")
    order = walk(page, plots)
    assert [definition for definition, _ in order] == list(np.repeat(list(TASKS.values()), [6, 8, 6]))
    assert sorted(plot for _, plot in order[6:14]) == sorted(plots["plot"])
    assert [plot for _, plot in order[:6]] != [plot for _, plot in order[14:]]
    page.click("#leave")
    others = walk(start(page, "rater 2"), plots)
    assert others != order
    assert sorted(others) == sorted(order)
    page.evaluate("localStorage.clear()")
    page.reload()
    assert walk(start(page, "rater 1"), plots) == order


def test_ratings_survive_a_reload_and_a_file(tmp_path, folder, visit):
    plots, name = scatter_folder(folder, 4, task="clusters"), '<img src=x onerror="alert(1)"> 2 Ż'
    page = start(visit(fs.build_rating_page(folder).html), name)
    page.click("#proceed")
    first = shown(page, plots)["plot"]
    page.dblclick(".choices [value='1']")
    second = shown(page, plots)["plot"]
    for _ in range(2):
        page.keyboard.down("0")  # Held.
    page.keyboard.up("0")
    page.keyboard.press("Control+3")
    third = shown(page, plots)["plot"]
    page.reload()
    assert (page.inner_text("#rater"), page.inner_text("#count")) == (name, "2 of 4 rated")
    assert shown(page, plots)["plot"] == third
    page.click("#back")
    assert page.get_attribute("[aria-pressed=true]", "value") == "0"
    older = save(page, tmp_path / "older.json")
    page.keyboard.press("3")
    assert "another rating (1)" in load(page, older)
    found = fs.ratings(folder, save(page, tmp_path / "newer.json"))
    assert dict(found.medians.select("plot", "median").rows()) == {first: 1, second: 3}
    assert found.summary["raters"] == [{"rater": name, "rated": 2, "asked": 4, "mean_rating": 2}]

    page.evaluate("localStorage.clear()")
    page.reload()
    load(page, tmp_path / "newer.json")
    assert (page.inner_text("#rater"), shown(page, plots)["plot"]) == (name, third)
    page.click("#forward")
    page.keyboard.press("2")
    assert page.inner_text("#outcome") == "1 still to rate"
    page.click("#resume")
    assert shown(page, plots)["plot"] == third


def test_space_and_enter_rate_nothing_after_a_click(folder, visit):
    scatter_folder(folder, task="clusters")
    page = start(visit(fs.build_rating_page(folder).html))
    page.click("#proceed")
    for rated, press in enumerate((page.click, page.tap), 1):
        press(".choices [value='2']")
        page.keyboard.press("Space")
        page.keyboard.press("Enter")
        assert (page.inner_text("#count"), page.inner_text("#place")) == (
            f"{rated} of 6 rated",
            f"Pair {rated + 1} of 6",
        )
    page.press(".choices [value='1']", "Enter")  # As after Tab.
    assert page.inner_text("#count") == "3 of 6 rated"
    assert flaws(page) == []


def test_a_name_in_another_case_carries_on(tmp_path, folder, visit):
    plots = scatter_folder(folder, 2, task="clusters")
    page = start(visit(fs.build_rating_page(folder).html), "Ann Lee")
    page.click("#proceed")
    page.keyboard.press("1")
    page.click("#leave")
    start(page, "ann lee")
    assert (page.inner_text("#rater"), page.inner_text("#count")) == ("Ann Lee", "1 of 2 rated")
    assert "another rating (1)" in load(page, rating_file(tmp_path / "old.json", "ANN LEE", plots, [3, 3]))


def test_a_wrong_file_changes_nothing(tmp_path, folder, visit):
    plots, others = scatter_folder(folder, 2), scatter_folder(tmp_path / "b", 2, seed=1)
    page = start(visit(fs.build_rating_page(folder).html))
    (tmp_path / "cut.json").write_text("{")
    assert "damaged" in load(page, tmp_path / "cut.json")
    assert "damaged" in load(page, rating_file(tmp_path / "range.json", "rater", plots, [1, 4]))
    assert "other plots" in load(page, rating_file(tmp_path / "other.json", "rater", others, [1, 2]))
    assert "version" in load(page, rating_file(tmp_path / "new.json", "rater", plots, [1, 2], format_version=2))
    assert page.inner_text("#count") == "0 of 6 rated"


def test_two_tabs_keep_each_others_ratings(tmp_path, folder, visit):
    scatter_folder(folder, 2, task="clusters")
    html = fs.build_rating_page(folder).html
    first, second = start(visit(html)), visit(html)
    first.click("#proceed")
    first.keyboard.press("1")
    second.wait_for_selector("#count:has-text('1 of 2')")
    for key in ("ArrowRight", "ArrowRight", "2"):
        second.keyboard.press(key)
    saved = json.loads(save(second, tmp_path / "both.json").read_text())
    assert sorted(entry["rating"] for entry in saved["ratings"]) == [1, 2]


def test_without_storage_it_warns_and_works(folder, visit):
    scatter_folder(folder)
    frame = visit(fs.build_rating_page(folder)._repr_html_()).frames[1]
    assert start(frame, "  ").is_visible("#welcome")
    start(frame).click("#proceed")
    frame.click(".choices [value='2']")
    assert (frame.is_visible("#volatile"), frame.inner_text("#count")) == (True, "1 of 18 rated")


def test_the_command(tmp_path, folder, cli):
    plots, out = scatter_folder(folder, task="clusters"), tmp_path / "page.html"
    assert cli("rate", folder, "--out", out, "--task", "distribution,correlation").returncode == 0
    assert [definition in out.read_text() for definition in TASKS.values()] == [False, True, True]
    assert "exists already" in cli("rate", folder, "--out", out).stderr
    again = ("rate", folder, "--out", out, "--overwrite")
    assert "--task must be one of" in cli(*again, "--task", "outliers").stderr
    assert "--task is empty" in cli(*again, "--task", "").stderr
    assert cli(*again).returncode == 0
    plots.with_columns(grid=5).write_parquet(folder / "plots.parquet")
    assert "damaged" in cli(*again).stderr
    assert [definition in out.read_text() for definition in TASKS.values()] == [True, False, False]


def test_from_a_sweep_to_each_measures_tau(tmp_path, folder, visit):
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    design = {"epsilon": [0.01, 5], "grid": [8, 16], "repeats": 1, "seed": 0}
    fs.scatter(pl.DataFrame({"a": x, "b": x + y}), x="a", y="b", **design, out=folder)
    plots = pl.read_parquet(folder / "plots.parquet")
    page = start(visit(fs.build_rating_page(folder, task="correlation").html))
    page.click("#proceed")
    for _ in range(plots.height):
        page.keyboard.press("3" if shown(page, plots)["epsilon"] == 5 else "0")
    assert page.inner_text("#outcome").startswith("All rated")
    summary = fs.ratings(folder, save(page, tmp_path / "saved.json")).summary
    assert {(line["epsilon"], line["mean_rating"]) for line in summary["mechanisms"]} == {(0.01, 0), (5, 3)}
    taus = {line["measure"]: line["tau"] for line in summary["measures"]}
    assert taus["utility"] > 0.5
    assert taus["emd"] < 0
