import pytest

from tests.report.writers import WRITERS


@pytest.fixture(scope="session")
def html_of(tmp_path_factory):
    pages = {}

    def html(name):
        if name not in pages:
            WRITERS[name](out := tmp_path_factory.mktemp(name) / "report.html")
            pages[name] = out.read_text(encoding="utf-8")
        return pages[name]

    return html
