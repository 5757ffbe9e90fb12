"""Fixtures for the tests of pages: a real browser, offline."""

import json
import re
import shutil

import pytest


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
    context, problems = browser.new_context(offline=True), []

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
