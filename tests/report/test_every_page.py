"""What must hold on every page: a desk's and a phone's screen, the Back button, paper, and Firefox."""

import json
import re
import shutil
import subprocess
import unicodedata

import pytest

from tests.helpers import environment
from tests.pages import FLAWS, flaws
from tests.report.writers import PREFIX, WRITERS

SHOWN = """() => [
  [...document.querySelectorAll("select")].map((picker) => picker.value),
  [...document.querySelectorAll(".chart")].map((chart) => chart.data.map(({ x, y }) => [x, y])),
]"""
MOST_SHEETS = {"many_tables": 14, "many_pairs": 12}
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.xdist_group("pages")  # So that each page is made once.


def assert_legible(page):
    assert flaws(page, {"width": 1280, "height": 800}) == []
    assert flaws(page) == []


@pytest.mark.parametrize(
    "name", ["shareable", "tabulation", "marginals", "values", "many_tables", "many_pairs", "many_gates"]
)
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


@pytest.mark.parametrize("name", ["many_tables", "many_pairs", "many_gates"])
def test_a_picker_shows_what_tells_long_names_apart(html_of, visit, name):
    page = visit(html_of(name))
    shown = page.locator("#group option").all_text_contents()
    assert sorted(re.search(r"\d_final$", text)[0] for text in shown) == ["0_final", "1_final"]
    assert max(map(len, shown)) <= 40
    assert PREFIX in page.inner_text("h1 >> nth=0") + page.inner_text("#groups td >> nth=0")


def test_shortened_names_stay_apart(html_of, visit):
    names = [
        f"{state} / Metropolitan statistical area of the {side} valley / Census tract {number}"
        for state in ("United States / North Carolina", "United States / North Dakota")
        for side in ("upper", "lower")
        for number in (9501, 9502, 9611)
    ]
    names += ["short", names[0] + " (part)"]
    page = visit(html_of("many_gates"))
    for most in (14, 22, 40):
        shortened = page.evaluate("([names, most]) => shortenedApart(names, most)", [names, most])
        assert len(set(shortened)) == len(names)
        assert max(map(len, shortened)) <= most
    assert all(word in shortened[-3] for word in ("Dakota", "lower", "9611"))


def words_of(text):
    return set(re.findall(r"[A-Za-z]{4,12}\b|\d+\.\d+", text))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="there is no pdftotext on PATH")
@pytest.mark.parametrize("name", WRITERS)
def test_paper_loses_nothing(html_of, visit, name, tmp_path):
    page = visit(html_of(name))
    page.set_viewport_size({"width": 1600, "height": 900})
    page.add_style_tag(content="@media screen { .heading a, label, details, .unzoom { display: none } }")
    wanted = words_of(page.inner_text("main").replace("_", ""))
    for paper in ("A4", "Letter"):
        page.pdf(path=tmp_path / "page.pdf", format=paper)
        boxes = subprocess.check_output(["pdftotext", "-bbox", tmp_path / "page.pdf", "-"], text=True)
        width = float(re.search(r'<page width="([\d.]+)"', boxes)[1])
        assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < width - 30
        printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], text=True)
        letters = unicodedata.normalize("NFKC", re.sub(r"[\s_]", "", printed))
        charts = page.locator(".chart").all_inner_texts()
        assert {word for word in wanted - words_of(" ".join(charts)) if word not in letters} == set()
        assert boxes.count("<page ") <= MOST_SHEETS.get(name, 6)


def test_a_chart_is_painted_for_the_paper_and_then_for_the_screen_again(html_of, visit):
    page = visit(html_of("score"))
    page.set_viewport_size({"width": 1600, "height": 900})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    last_cell_ends, paper_ends = page.evaluate(
        "['#heat .nsewdrag', 'body'].map((part) => document.querySelector(part).getBoundingClientRect().right)"
    )
    assert 0.8 * paper_ends < last_cell_ends < paper_ends
    assert page.evaluate("getComputedStyle(document.querySelector('.columns')).gridAutoFlow") == "column"
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert_legible(page)


# Playwright drives only its own build of Firefox. So each page reports on standard output, and then opens the next.
PROBE = """<script>
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("load", () => setTimeout(() => {
  for (const picker of document.querySelectorAll("select")) pick(picker.id, picker.length - 1);
  const undrawn = [...document.querySelectorAll(".chart")].filter((chart) => !chart.querySelector(".main-svg"));
  dump(`REPORT ${JSON.stringify([...errors, ...undrawn.map((chart) => chart.id), ...(%s)()])}\\n`);
  location = "%s.html";
}));
</script>"""
PREFERENCES = {"browser.dom.window.dump.enabled": True, "network.dns.disabled": True}


@pytest.mark.slow
@pytest.mark.skipif(not FIREFOX, reason="there is no Firefox on PATH")
def test_every_page_in_firefox(html_of, tmp_path):
    for number, name in enumerate(WRITERS):
        probed = html_of(name).replace("<title>", PROBE % (FLAWS, number + 1) + "<title>", 1)
        (tmp_path / f"{number}.html").write_text(probed, encoding="utf-8")
    (profile := tmp_path / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = ["timeout", "300", FIREFOX, "--headless", "--no-remote", "--profile", profile, tmp_path / "0.html"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment(HOME=str(tmp_path))) as firefox:
        reports = (json.loads(line.removeprefix("REPORT")) for line in firefox.stdout if line.startswith("REPORT"))
        problems = dict(zip(WRITERS, reports, strict=False))
        firefox.terminate()
    assert problems == {name: [] for name in WRITERS}
