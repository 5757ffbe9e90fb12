"""What users wrote against a released version, and stored with it, keeps working."""

import json
import shutil
from dataclasses import dataclass

import pytest

import fastscore as fs
from fastscore.core import measures, settings
from fastscore.results.gates import Gate
from fastscore.results.history import id_of_settings, read_history
from fastscore.results.judging import GateJudge
from fastscore.scoring.kind import KIND
from tests.helpers import assert_same_figures
from tests.released import program, second_program
from tests.released.program import HERE, KEYS, public_names

FIRST = HERE / "696cee8"
each_release = pytest.mark.parametrize("commit", sorted(path.parent.name for path in HERE.glob("*/expected.json")))


def expected(commit):
    """What a release's program gave, and the public names that the release had."""
    found = json.loads((HERE / commit / "expected.json").read_text())
    names = found.pop("names", None) or found.pop("surface")
    return found, set(names)


@each_release
def test_programs_and_stored_files_give_what_they_gave(commit, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / commit, tmp_path / "copy"))
    observed = (second_program if commit == "d5f705f" else program).observe()
    assert_same_figures(observed, expected(commit)[0])


@each_release
def test_no_flag_or_public_name_is_gone(commit):
    assert expected(commit)[1] - set(public_names()) == set()


@pytest.fixture
def new_option(monkeypatch):
    @dataclass(frozen=True)
    class Later(settings.Measures):
        novel: tuple[int, ...] = settings.option((1, 2), str, "N", "An option of a later version.")

    monkeypatch.setattr(settings, "SECTIONS", [Later if own is settings.Measures else own for own in settings.SECTIONS])
    monkeypatch.setitem(settings.OPTIONS, "novel", Later.options()["novel"])


def test_a_new_option_restarts_no_history_until_it_is_used(new_option):
    def id_with(**options):
        given = settings.Settings.from_options(KEYS | options)
        assert "novel" in given.recorded()
        return id_of_settings(given.recorded(), given.reading)

    (entry,) = (entry for entry in read_history(FIRST / "jobs-history") if entry["name"] == "defaults")
    assert id_with() == id_with(novel=(1, 2), keep="none", threads=1) == entry["settings_id"] != id_with(novel=(3,))


def test_a_new_option_at_its_default_is_no_change(new_option):
    changes = fs.diff(FIRST / "plain", fs.score(FIRST / "truth.csv", FIRST / "release.csv", **KEYS))
    assert (changes["settings"], changes["warnings"]) == ({}, [])


@pytest.mark.parametrize("field", ["novel", "coverage.novel", "novel.inner"])
def test_a_new_figure_is_undefined_in_an_older_result(field, monkeypatch, tmp_path):
    catalogue = KIND.catalogue
    monkeypatch.setitem(catalogue.figures, field, measures.SCORE["score"])
    newer = fs.load(shutil.copytree(FIRST / "plain", tmp_path / "newer"))
    *sections, name = field.split(".")
    (newer.summary.setdefault(sections[0], {}) if sections else newer.summary)[name] = 0.5
    assert fs.diff(FIRST / "plain", newer)["figures"][field] == {"a": None, "b": 0.5, "change": None}
    (verdict,) = GateJudge([Gate.parse(f"{field}>0", catalogue)], KIND)(fs.load(FIRST / "grouped").summary, None)
    assert (verdict["passed"], verdict["failed"], verdict["failures"][0]["value"]) == (False, 2, None)
