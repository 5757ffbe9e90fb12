"""The built site's search, in a real browser, both from a folder and from a local server."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.xdist_group("manual")

# Each query, and a page that must be among its first three results.
FINDS = {
    "--keep": "results",
    "geoid:5": "tabulate",
    "--gate-undefined skip": "gates",
    "score>=median(7)-0.02": "gates",
    "by_area[level=state,table=total]": "tabulate",
    "1.2*median(7)": "gates",
    "*.metadata.json": "input",
    "90+": "input",
    "~/.cache": "usage",
    "{date:%Y%m}": "nightly",
    "s3://": "input",
    "<failure>": "nightly",
    "ε": "choosing-epsilon",
    "Choosing ϵ": "choosing-epsilon",
    '"spark connect"': "spark",
    "“Spark Connect”": "spark",
    '"scagnostics': "visual",
    "'holdout'": "disclosure",
    "+iceberg -delta": "input",
    "scagnost*": "visual",
    "scagnostics~1": "visual",
    "scagnostics^10": "visual",
    "title:backfills": "nightly",
    "how do I read a Stata file?": "input",
}
SCRAPS = ["", " ", "-", ":", "+", "*", "~", "^", '"', '""', "'", "\\", "%", "(", "[a-", "İ", "a " * 1000, "e-" * 1000]


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module", params=["folder", "server"])
def address(request, site):
    if request.param == "folder":
        yield site.as_uri()
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def page(browser, address):
    """The test fails on any request that leaves the site, any dialog, and any message in the console."""
    context, problems = browser.new_context(), []

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    context.set_default_timeout(120_000)
    context.route(lambda url: not url.startswith(f"{address}/"), refuse)
    page = context.new_page()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda problem: problems.append(str(problem)))
    yield page
    context.close()
    assert not problems


def pages_found(page, query):
    page.fill("#mkdocs-search-query", query)
    links = page.eval_on_selector_all("#mkdocs-search-results a", "links => links.map(own => own.getAttribute('href'))")
    return [link.partition(".html")[0] for link in links]


def test_the_box_of_any_page_leads_to_the_section(page, address):
    page.goto(f"{address}/data/index.html")
    page.fill("#rtd-search-form input", "--keep none")
    page.press("#rtd-search-form input", "Enter")
    first = page.locator("#mkdocs-search-results article").first
    assert first.locator("mark").inner_text() == "--keep none"
    first.locator("a").click()
    page.wait_for_url(f"{address}/results.html#keeping-fewer-tables")


def test_any_text_can_be_typed(page, address):
    page.goto(f"{address}/search.html?q=zzzz")
    page.get_by_text("No results found").wait_for()
    found = {query: pages_found(page, query)[:3] for query in FINDS}
    assert {query: pages for query, pages in found.items() if FINDS[query] not in pages} == {}
    for query in [*SCRAPS, "<img src=x onerror=alert(1)>"]:
        pages_found(page, query)
    assert pages_found(page, "") == pages_found(page, "zzzz") == []
