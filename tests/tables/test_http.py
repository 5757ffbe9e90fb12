"""Tables from a web server on loopback."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import fastscore as fs
from tests.helpers import KEYS
from tests.tables.support import RELEASE, TRUTH, assert_same, assert_says, refusal

BODY = RELEASE.write_csv().encode()
PAGES = {"/release.csv": BODY, "/release.csv.gz": gzip.compress(BODY), "/dropped.csv": BODY}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        body = PAGES.get(path, b"")
        self.send_response(200 if body else 403 if path == "/private.csv" else 404)
        self.send_header("Content-Length", str(len(body) + 100 * (path == "/dropped.csv")))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("page", ["release.csv?signature=1", "release.csv.gz"])
def test_a_download(site, page):
    assert_same(fs.score(TRUTH, f"{site}/{page}", **KEYS))


def test_a_missing_page_is_named_without_its_signature(site):
    message = refusal(TRUTH, f"{site}/absent.csv?signature=hush")
    assert_says(message, "release", "not found", "absent.csv")
    assert "hush" not in message


@pytest.mark.parametrize(("page", "words"), [("dropped.csv", "lost"), ("private.csv", "403")])
def test_a_failed_download_is_neither_scored_nor_called_bad_input(site, page, words):
    with pytest.raises(fs.FastscoreError, match=words) as caught:
        fs.score(TRUTH, f"{site}/{page}", **KEYS)
    assert not isinstance(caught.value, fs.InputError)
