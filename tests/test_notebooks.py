"""Results and errors, as a prompt and a notebook show them."""

import json
import logging
import pickle
import re
import shutil

import polars as pl
import pytest
import typer

import fastscore as fs
from fastscore.cli.main import app
from fastscore.core.wording import in_keywords
from tests.helpers import KEY_FLAGS, KEYS
from tests.tables.support import RELEASE, TRUTH, records

MARKUP = "<img>[bold]"
CANDIDATES = pl.concat([RELEASE.with_columns(name=pl.lit(MARKUP)), TRUTH.with_columns(name=pl.lit("copy"))])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    TRUTH.write_csv(folder / "truth.csv")
    RELEASE.write_csv(folder / "release.csv")
    return folder


def batch(folder):
    job = {"name": MARKUP, "truth": str(folder / "truth.csv"), "release": str(folder / "release.csv")}
    job |= {"map": "area", "time": "month", "gate": ["score>=1"], "out": str(folder / "out")}
    return fs.score_batch({"job": [job]}, history=folder / "history", junit=folder / "junit.xml")


MAKERS = {
    "score": lambda _: fs.score(TRUTH, RELEASE, **KEYS, gate="score>=1"),
    "tabulate": lambda _: fs.tabulate(records(TRUTH), records(RELEASE), level="area", table="kind"),
    "marginals": lambda _: fs.marginals(records(TRUTH), records(RELEASE), keep="none"),
    "values": lambda _: fs.values(TRUTH, RELEASE, **KEYS),
    "score_arrays": lambda _: fs.score_arrays([[1, 7]] * 5, [[2, 9]] * 5),
    "no rows": lambda _: fs.score_arrays(TRUTH[:0, 2:], RELEASE[:0, 2:]),
    "batch": batch,
    "job": lambda folder: batch(folder).jobs[0],
    "check": lambda folder: fs.check(folder / "truth.csv", folder / "release.csv"),
    "explain": lambda _: fs.explain(TRUTH, RELEASE, **KEYS),
    "privatize": lambda folder: fs.privatize(TRUTH, folder / "noisy.csv", **KEYS, epsilon=1),
    "diff": lambda _: fs.diff(fs.score(TRUTH, RELEASE, **KEYS), fs.score(TRUTH, TRUTH, **KEYS)),
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_result_is_shown_briefly_and_its_figures_are_attributes(name, folder, capfd):
    result = MAKERS[name](folder)
    figures = re.findall(r" (\w+)=", repr(result))
    assert len(repr(result)) < 300
    assert figures
    assert all(hasattr(result, figure) for figure in figures)
    assert result._repr_html_().startswith("<pre")
    assert "<img" not in result._repr_html_()
    assert capfd.readouterr() == ("", "")
    if isinstance(result, dict):
        unpickled = pickle.loads(pickle.dumps(result))
        assert (type(unpickled), unpickled, json.dumps(unpickled)) == (dict, result, json.dumps(result))


def test_a_study_is_shown_briefly():
    study = fs.sweep(TRUTH, **KEYS, epsilon=[1, 4], repeats=2, seed=1)
    assert repr(study) == "<fastscore.Sweep of 4 runs>"
    assert "laplace" in study._repr_html_()


def test_groups_are_counted_and_not_pooled():
    result = fs.score(TRUTH, CANDIDATES, **KEYS, by="name")
    assert repr(result) == "<fastscore.Result of 2 groups by 'name'>"
    assert repr(fs.diff(result, result)).startswith("<fastscore.Comparison of 2 groups by 'name';")
    assert "&lt;img&gt;[bold]" in result._repr_html_()


def test_row_scores_are_still_a_named_tuple():
    scores = pickle.loads(pickle.dumps(fs.score_arrays([[1, 7]], [[2, 14]])))
    assert (type(scores), len(scores), scores[0], scores._asdict()["jsd"]) == (fs.RowScores, 5, [1], [0])


def test_a_result_whose_folder_is_gone_says_so(tmp_path):
    result = fs.marginals(records(TRUTH), records(RELEASE), out=tmp_path / "result")
    shutil.rmtree(tmp_path / "result")
    assert "replaced or removed" in result._repr_html_()


@pytest.mark.parametrize(
    ("written", "reworded"),
    [
        ("It has no column 'x' (--map).", "It has no column 'x' (map_keys=)."),
        ("Give --release-threshold one value, or --time-unit.", "Give release_threshold= one value, or time_unit=."),
        ("The truth's 'a' needs --count 'n', or --errors.", "The truth's 'a' needs count='n', or errors=True."),
        ("Add --missing-values=-9.", "Add missing_values=-9."),
        ("Say --date-format %d/%m/%Y or --engine spark.", "Say date_format='%d/%m/%Y' or engine='spark'."),
        ("Add --allow total.", "Add allow='total'."),
        (
            """It has '--map', "it's --by" and 'a --by b' (--by).""",
            """It has '--map', "it's --by" and 'a --by b' (by=).""",
        ),
    ],
)
def test_flags_become_keywords(written, reworded):
    assert in_keywords(written) == reworded


@pytest.mark.parametrize(
    "message", ["Run `fastscore values a b --map c`.", "Drop --json.", "In the truth (--map.csv), or a--by, or --by/x."]
)
def test_what_is_no_keyword_stays(message):
    assert in_keywords(message) == message


def test_every_flag_but_those_of_printing_has_a_keyword():
    commands = typer.main.get_command(app).commands
    flags = {flag for name in set(commands) - {"compile"} for option in commands[name].params for flag in option.opts}
    assert {flag for flag in flags if in_keywords(flag).startswith("--")} == {"--json"}


def test_an_error_names_the_keyword_in_python_and_the_flag_elsewhere(folder, cli):
    paths = folder / "truth.csv", folder / "release.csv"
    with pytest.raises(fs.InputError, match=r"no column '--by' \(map_keys=\)") as caught:
        fs.score(*paths, map_keys="--by")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert "(--map)" in cli("score", *paths, "--map", "nowhere").stderr
    assert "(--map)" in fs.check(*paths, map_keys="nowhere")["problem"]
    assert "--bins" in cli("score", *paths, *KEY_FLAGS, "--bins", "0").stderr


def test_so_does_a_warning(caplog):
    with caplog.at_level(logging.WARNING, "fastscore"):
        result = fs.score(TRUTH, RELEASE, **KEYS, threshold=0.99)
    for text in (caplog.text, " ".join(result.warnings), result._repr_html_()):
        assert "errors=True" in text
    assert "--errors" in " ".join(result.summary["warnings"])
