"""Fixtures for the tests of pages: a real browser, offline."""

import json
import re
import shutil

import pytest

PHONE = {"width": 390, "height": 800}
# Every line of text that is cut off, lies on another or is a column of single letters, and every cramped chart.
FLAWS = """() => {
  const flaws = [], lines = [], texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  if (document.documentElement.scrollWidth > innerWidth) flaws.push("the page scrolls sideways");
  while (texts.nextNode()) {
    const node = texts.currentNode, text = node.data.trim(), range = new Range(), owner = node.parentElement;
    if (!text || !owner.checkVisibility() || owner.closest("select, .axis i")) continue;
    range.selectNode(node);
    const boxes = [...range.getClientRects()].filter((box) => box.width);
    const frame = (owner.closest(".chart, .card") ?? document.body).getBoundingClientRect();
    if (boxes.length > 2 && boxes.length > text.length / 4) flaws.push(`broken up: ${text}`);
    for (const box of boxes) {
      const reach = [frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom];
      if (Math.max(...reach) > 2) flaws.push(`cut off: ${text}`);
      const shared = (own, low, high) => Math.min(own[high], box[high]) - Math.max(own[low], box[low]);
      const under = lines.find(([own]) => shared(own, "left", "right") > 1 && shared(own, "top", "bottom") > 5);
      if (under) flaws.push(`${text} lies on ${under[1]}`);
    }
    lines.push(...boxes.map((box) => [box, text]));
  }
  for (const area of document.querySelectorAll(".nsewdrag")) {
    if (area.getBoundingClientRect().width < 180) flaws.push(`cramped: ${area.closest(".chart").id}`);
  }
  return flaws;
}"""


def flaws(page, size=PHONE):
    """What a reader could not read on a screen of this size."""
    page.set_viewport_size(size)
    page.wait_for_function(
        "() => [...document.querySelectorAll('.chart')].every(own => own.layout.width == own.clientWidth)"
    )
    page.evaluate("scrollTo(0, 0)")
    return page.evaluate(FLAWS)


@pytest.fixture(scope="module")
def browser():
    """Per module: while Playwright runs, so does an event loop, which other tests should not meet."""
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Open HTML offline. The test fails on any request, dialog, or message in the console."""
    context, problems = browser.new_context(offline=True, has_touch=True), []

    def intercept(route):
        if route.request.url.startswith("file:"):
            route.continue_()
        else:
            problems.append(route.request.url)
            route.abort()

    def open_page(html):
        file = tmp_path / "visited.html"
        file.write_text(html, encoding="utf-8")
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(str(problem)))
        page.goto(file.as_uri())
        return page

    context.set_default_timeout(120_000)
    context.route("**/*", intercept)
    yield open_page
    context.close()
    assert not problems


@pytest.fixture
def chart_data():
    """What a report's charts are drawn from."""
    return lambda report: json.loads(re.search(r'id="data">(.*?)</script>', report.html)[1])


@pytest.fixture
def geojson(tmp_path):
    """Write a row of squares with these names."""

    def write(names):
        features = [
            {
                "properties": {"kind": "square", "name": name},
                "geometry": {"type": "Polygon", "coordinates": [[[x, 0], [x + 1, 0], [x + 1, 1], [x, 1], [x, 0]]]},
            }
            for x, name in enumerate(names)
        ]
        path = tmp_path / "areas.geojson"
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return path

    return write
