"""What must hold on every page: the Back button, and a phone's screen."""

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEYS, arc, noisy_pair, wide
from tests.pages import flaws
from tests.studies.inference.support import MODEL, survey

SHOWN = """() => [
  [...document.querySelectorAll("select")].map((picker) => picker.value),
  [...document.querySelectorAll(".chart")].map((chart) => chart.data.map(({ x, y }) => [x, y])),
]"""
SIMULATED = {"epsilon": [0.1, 0.2, 0.25, 10], "repeats": 2, "seed": 0}


def score(out, **options):
    named = pl.col("area") + " of a county with a long name"
    truth, release = (wide(side).with_columns(named) for side in noisy_pair(areas=60))
    releases = pl.concat([release.with_columns(epsilon=0.1), truth.with_columns(epsilon=10.0)])
    result = fs.score(truth, releases, **KEYS, by="epsilon", errors=True, gate="by_map.score>0.9")
    fs.build_report(result, out, **options)


def tabulation(out):
    truth = survey().group_by("sex", "job", "ill").agg(count=pl.len() * 12_345)
    design = {"level": {"sex": ["sex"]}, "table": {"job": ["job"], "ill": ["ill"], "illness_by_job": ["job", "ill"]}}
    fs.build_report(fs.tabulate(truth, truth.with_columns(pl.col("count") * 2), **design), out)


def marginals(out):
    def with_partners(people):
        return people.hstack(people.reverse().select(pl.all().name.prefix("partner_")))

    truth, holdout = with_partners(survey(0)), with_partners(survey(2))
    release = pl.concat([with_partners(survey(1)).with_columns(pl.nth(0).shuffle(1)), truth.head(200)])
    known, secret = truth.columns[:2], truth.columns[2]
    fs.build_report(fs.marginals(truth, release, holdout=holdout, nearest=500, known=known, secret=secret), out)


def values(out):
    truth, release = (wide(side).with_columns(pl.col("area") + " <b>of a county") for side in noisy_pair(areas=60))
    withheld = release.filter(pl.int_range(pl.len()) % 7 > 0)
    fs.build_report(fs.values(truth, withheld, **KEYS, tolerance="10%", gate="by_part.within>=0.9"), out)


WRITERS = {
    "score": score,
    "shareable": lambda out: score(out, shareable=True),
    "tabulation": tabulation,
    "marginals": marginals,
    "values": values,
    "sweep": lambda out: fs.sweep(wide(noisy_pair()[0]), **KEYS, **SIMULATED, bins=[5, 10], out=out.parent),
    "inference": lambda out: fs.inference(
        survey(), **MODEL | SIMULATED | {"mechanism": "cell", "trees": 2}, out=out.parent
    ),
    "scatter": lambda out: fs.scatter(
        arc(), x="x", y="y", **SIMULATED, mechanism="laplace", grid=8, measures="ks", out=out.parent
    ),
}


@pytest.fixture(scope="module")
def html_of(tmp_path_factory):
    pages = {}

    def html(name):
        if name not in pages:
            WRITERS[name](out := tmp_path_factory.mktemp(name) / "report.html")
            pages[name] = out.read_text(encoding="utf-8")
        return pages[name]

    return html


def assert_legible(page):
    assert flaws(page, {"width": 1280, "height": 800}) == []
    assert flaws(page) == []


@pytest.mark.parametrize("name", ["shareable", "tabulation", "marginals", "values"])
def test_a_page_without_charts_is_legible(html_of, visit, name):
    page = visit(html_of(name))
    if name == "tabulation":
        page.locator(".grid a").last.click()
    assert_legible(page)


def test_the_check_sees_each_flaw(visit):
    page = visit(
        '<meta charset=utf-8><main><div class=card style="width:40px">0.0000005</div>'
        '<p style="width:0;overflow-wrap:anywhere">laplace</p><p>one</p><p style="margin-top:-34px">two</p></main>'
    )
    assert flaws(page) == ["cut off: 0.0000005", "broken up: laplace", "two lies on one"]


@pytest.mark.parametrize("name", ["score", "sweep", "inference", "scatter"])
def test_a_page_is_legible_and_after_back_its_pickers_and_charts_agree(html_of, visit, name):
    page = visit(html_of(name))
    assert_legible(page)
    first = page.evaluate(SHOWN)
    for picker in page.locator("select:visible").all():
        picker.select_option(index=picker.locator("option").count() - 1)
    chosen = page.evaluate(SHOWN)
    assert chosen[1] != first[1]
    page.goto("about:blank")
    page.go_back()
    assert page.evaluate(SHOWN) in (first, chosen)


def middle(page, chart):
    page.locator(chart).scroll_into_view_if_needed()
    box = page.locator(f"{chart} .nsewdrag").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_swipe_on_a_chart_scrolls_and_a_tap_chooses(html_of, visit):
    page = visit(html_of("score"))
    (x, y), before = middle(page, "#heat"), page.evaluate("scrollY")
    screen = page.context.new_cdp_session(page)
    for kind, rise in [("touchStart", 0), *(("touchMove", 20 * step) for step in (1, 2, 3, 4)), ("touchCancel", None)]:
        points = [] if rise is None else [{"x": x, "y": y - rise}]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function("before => scrollY > before", arg=before)
    worst = page.input_value("#segment")
    page.touchscreen.tap(*middle(page, "#heat"))
    page.wait_for_function("worst => byId('segment').value != worst", arg=worst)
    assert page.locator(".unzoom:visible").count() == 0


def test_a_zoom_has_a_way_out(html_of, visit):
    page = visit(html_of("sweep"))
    x, y = middle(page, "#curves")
    whole = page.evaluate("byId('curves').layout.xaxis.range")
    assert not page.is_visible(".unzoom")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 200, y + 80, steps=3)
    page.mouse.up()
    page.wait_for_selector(".unzoom")
    assert page.evaluate("byId('curves').layout.xaxis.range")[0] > whole[0]
    assert page.locator("#curves .xtick").count() > 1
    page.click(".unzoom")
    assert (page.evaluate("byId('curves').layout.xaxis.range"), page.is_visible(".unzoom")) == (whole, False)
    page.click(".plot figcaption button")
    assert page.locator("#curves .trace").count() == 0
