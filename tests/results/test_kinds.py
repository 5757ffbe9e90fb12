"""What serves every kind of result alike: `load`, `report`, the workbook and the headline."""

import math
import pickle
import shutil
from dataclasses import fields

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from fastscore.report.html.timeline import timeline
from fastscore.results.kinds import release_kinds
from tests.helpers import KEYS, ROOT, arc, noisy_pair, wide
from tests.studies.inference.support import MODEL, survey

SIMULATED = {"epsilon": 1, "repeats": 2, "seed": 0}
RELEASED = ROOT / "tests" / "released"


def sweep(out):
    return fs.sweep(wide(noisy_pair()[0]), **KEYS, **SIMULATED, out=out)


def inference(out):
    return fs.inference(survey(), **MODEL | SIMULATED | {"mechanism": "cell", "trees": 0}, out=out)


def scatter(out):
    return fs.scatter(arc(), x="x", y="y", **SIMULATED, mechanism="laplace", grid=8, measures="ks", out=out)


def ratings(out):
    folder = RELEASED / "d5f705f"
    return fs.ratings(folder / "scatter", sorted(folder.glob("rater-*.json")), out=out)


@pytest.fixture(scope="module", params=[sweep, inference, scatter, ratings])
def study(request, tmp_path_factory):
    """A study as its function returned it, and its folder."""
    folder = tmp_path_factory.mktemp("study") / "out"
    return request.param(folder), folder


def table_names(study):
    return [field.name for field in fields(study) if field.name not in ("summary", "path")]


def test_a_study_loads_as_it_was_returned(study):
    returned, folder = study
    loaded = fs.load(folder)
    assert type(loaded) is type(returned)
    assert loaded.summary == returned.summary
    for name in table_names(returned):
        assert_frame_equal(getattr(loaded, name), getattr(returned, name))


def test_a_study_has_a_report_and_a_workbook(study, cli, tmp_path):
    returned, folder = study
    assert cli("report", folder, "--out", tmp_path / "page.html").returncode == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    if isinstance(returned, fs.Ratings):  # Its folder has no page, so the report shows its view.
        assert returned.summary["raters"][0]["rater"] in page
    else:
        assert page == (folder / "report.html").read_text(encoding="utf-8")
    assert "Made by fastscore" in fs.build_report(returned).html
    fs.build_report(folder, tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    for name in table_names(returned):
        assert book[name].max_row == 1 + getattr(returned, name).height


def test_what_a_study_cannot_do_is_refused(study, tmp_path):
    returned, folder = study
    with pytest.raises(fs.InputError, match="not a study"):
        fs.diff(folder, folder)
    with pytest.raises(fs.InputError, match="shareable=True is for a result of score"):
        fs.build_report(folder, shareable=True)
    table = shutil.copytree(folder, tmp_path / "copy") / f"{table_names(returned)[0]}.parquet"
    table.write_bytes(table.read_bytes()[:-9])
    with pytest.raises(fs.InputError, match="damaged"):
        fs.load(table.parent)
    table.unlink()
    with pytest.raises(fs.InputError, match="damaged"):
        fs.load(table.parent)


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("*/scatter")), ids=lambda folder: folder.parent.name)
def test_a_released_study_loads(folder):
    assert_frame_equal(fs.load(folder).runs, pl.read_parquet(folder / "runs.parquet"))
    assert "<html" in fs.build_report(folder).html


def test_the_score_of_marginals_is_its_headline():
    truth = pl.DataFrame({"sex": ["F", "F", "M", "M"], "owns": [True, False, True, False]})
    result = fs.marginals(truth, truth.with_columns(owns=pl.col("sex") == "F"))
    assert (result.score, repr(result)) == (500, "<fastscore.Marginals k_marginal=500.0000>")
    assert math.isnan(fs.marginals(truth.select("sex"), truth.select("sex")).score)  # One column has no pairs.
    assert result.table("by_marginal").collect().equals(result.by_marginal.collect())
    with pytest.raises(fs.InputError, match="A result of marginals has no rows table"):
        result.table("rows")


@pytest.mark.parametrize("name", ["Tabulation", "Marginals"])
def test_a_released_pickle_finds_its_class(name):
    assert pickle.loads(f"cfastscore.results.result\n{name}\n.".encode()) is getattr(fs, name)


@pytest.mark.parametrize("kind", release_kinds().values(), ids=release_kinds())
def test_a_declaration_names_only_what_it_has(kind):
    catalogue = kind.catalogue
    assert kind.headline in ("", *catalogue.figures)
    assert set(kind.viewed_tables) <= set(catalogue.tables)
    assert set(kind.implied_by) <= set(kind.keywords)
    for table in catalogue.tables.values():
        assert table.needs in (None, *kind.keywords)
        assert table.movement is None or table.movement.figure in ("contribution", "error", *table.measures)


def test_a_time_line_draws_the_headline_of_each_kind(tmp_path):
    truth = pl.DataFrame({"sex": ["F", "F", "M", "M"], "owns": [True, False, True, False]})
    truth.write_csv(tmp_path / "truth.csv")
    truth.with_columns(owns=pl.col("sex") == "F").write_csv(tmp_path / "release.csv")
    (tmp_path / "jobs.toml").write_text(
        '[[job]]\ncommand = "marginals"\ntruth = "truth.csv"\nrelease = "release.csv"\n'
    )
    (line,) = timeline(fs.score_batch(tmp_path / "jobs.toml").history, [])
    assert (line["field"], line["scores"]) == ("k_marginal", [500])


def test_without_out_keep_may_name_another_command_s_table(cli, tmp_path):
    truth = ROOT / "data" / "survey.csv"
    assert cli("tabulate", truth, truth, "--level", "education", "--keep", "rows").returncode == 0
    assert "'rowz', which is no table" in cli("tabulate", truth, truth, "--keep", "rowz").stderr
    assert "'rows', which is no table" in cli("tabulate", truth, truth, "--keep", "rows", "--out", tmp_path).stderr
