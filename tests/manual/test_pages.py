"""The manual builds, and its commands and programs do what it says. docs/contributing.md has the rules."""

import html
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
import typer

import fastscore as fs
from fastscore.cli.main import app
from fastscore.core.notices import CODES
from fastscore.results.kinds import release_kinds
from tests.helpers import ROOT

pytestmark = pytest.mark.xdist_group("manual")

_EXCEPTIONS = (ROOT / "docs" / "contributing.md").read_text().partition("## What the tests do not run")[2]
NOT_RUN = tuple(re.findall("`(.*?)`", "".join(re.findall(r"^\| (.*?) \|", _EXCEPTIONS, re.MULTILINE))))
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Each fenced block's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def commands(block):
    return [line for line in block.replace("\\\n", " ").splitlines() if line.strip() and not line.startswith("#")]


def is_run(page):
    """Whether it has something to run."""
    return page not in NOT_RUN and any(
        language == "python" or (language == "sh" and not all(own.startswith(NOT_RUN) for own in commands(text)))
        for language, text in blocks(page)
    )


def stand_in_for_a_rater():
    """Save what the rating page would, for the plots of docs/ratings.md."""
    plots = pl.read_parquet("flights/plots.parquet")["plot"]
    ratings = [{"plot": plot, "task": "clusters", "rating": place % 4} for place, plot in enumerate(plots)]
    Path("returned").mkdir()
    saved = {"kind": "fastscore ratings", "format_version": 1, "rater": "first rater", "ratings": ratings}
    Path("returned/first.json").write_text(json.dumps(saved))


def run_command(line, cli, installed):
    """What it printed. Our own commands run in this process, which is quicker."""
    program, *words = shlex.split(line, comments=True)
    if program == "python" and words[0].startswith("examples/"):
        printed, folder = installed.example(words[0].removeprefix("examples/"))
        shutil.copytree(folder, ".", dirs_exist_ok=True)
        return printed
    if program in ("fastscore", "scripts/run"):
        run = cli(*(own for word in words for own in (Path().glob(word) if "/*" in word else [word])))
    else:
        run = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=False)
    status = re.search(r"# Exits with (\d)", line)
    assert run.returncode == (int(status[1]) if status else 0), f"{line}\n{run.stderr}"
    if words[:1] == ["rate"]:
        stand_in_for_a_rater()
    return run.stdout + run.stderr


@pytest.mark.parametrize("page", list(filter(is_run, PAGES)))
def test_a_page_does_what_it_says(page, tmp_path, monkeypatch, cli, capfd, installed):
    for name in ("data", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, text in blocks(page):
        if language == "sh":
            printed = "".join(run_command(own, cli, installed) for own in commands(text) if not own.startswith(NOT_RUN))
        elif language == "python":
            exec(compile(text, page, "exec"), names)
            printed = capfd.readouterr().out
        elif language == "toml":
            name, _, content = text.removeprefix("# ").partition("\n")
            if not Path(name).exists():
                Path(name).write_text(content)
            assert Path(name).read_text() == content
        elif language == "text":
            for line in text.splitlines():
                assert " ".join(line.split()) in " ".join(printed.split()), printed


def test_every_exception_is_needed():
    lines = [own for page in PAGES for language, text in blocks(page) if language == "sh" for own in commands(text)]
    assert [name for name in NOT_RUN if name not in PAGES and not any(own.startswith(name) for own in lines)] == []


@pytest.mark.parametrize("page", [page for page in PAGES if page not in NOT_RUN])
def test_no_command_hides_outside_a_block_that_is_run(page):
    hidden = [text for language, text in blocks(page) if language not in ("sh", "text")]
    prose = re.sub(r"^```.*?^```$", "", (ROOT / page).read_text(), flags=re.MULTILINE | re.DOTALL)
    assert not re.findall(r"^ *(?:fastscore|scripts/\w+|python|pip) .*", "".join(hidden), re.MULTILINE)
    assert not re.findall(r"^    (?:fastscore|scripts/|python|pip|fs\.).*", prose, re.MULTILINE)


def test_the_reference_has_all_that_is_declared(site):
    def words(page):
        return set(re.findall(r"[\w.-]+", html.unescape((site / f"{page}.html").read_text())))

    flags = {
        own.opts[0]
        for command in typer.main.get_command(app).commands.values()
        for own in command.params
        if own.param_type_name == "option"
    }
    catalogues = [kind.catalogue for kind in release_kinds().values()]
    fields = {field for catalogue in catalogues for field in catalogue.figures}
    fields |= {measure.name for catalogue in catalogues for measure in catalogue.columns.values()}
    public = {f"fs.{name}" for name in fs.__all__} | {f"fs.mechanisms.{name}" for name in fs.mechanisms.__all__}
    assert flags - words("commands") == set()
    assert fields - words("measures") == set()
    assert public - words("python") == set()
    assert set(CODES) - words("warnings") == set()


def test_every_page_that_the_code_names_exists():
    sources = "".join(path.read_text() for path in (ROOT / "fastscore").rglob("*.py"))
    assert set(re.findall(r"docs/[\w-]+\.md", sources)) - set(PAGES) == set()
