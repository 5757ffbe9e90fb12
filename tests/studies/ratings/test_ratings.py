"""From raters' files to medians, agreement and each measure's τ."""

import json
import math
import statistics
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests.scatter_folders import rating_file, scatter_folder


def slow_tau(first, second):
    signs = [(np.sign(a - c), np.sign(b - d)) for (a, b), (c, d) in combinations(zip(first, second, strict=True), 2)]
    return sum(a * b for a, b in signs) / math.sqrt(sum(a * a for a, _ in signs) * sum(b * b for _, b in signs))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "sweep [1], a"


@pytest.fixture
def team(tmp_path, folder):
    """Write six plots, and a file for each list of ratings."""
    plots = scatter_folder(folder, measures={"utility": range(6)})
    return lambda *raters: [
        rating_file(tmp_path / f"{at}.json", f"rater {at}", plots, values) for at, values in enumerate(raters)
    ]


def test_the_figures_match_slow_ones(tmp_path, folder):
    random = np.random.default_rng(1)
    quality = random.uniform(0, 3, 40)
    measures = {"weak": quality + random.normal(0, 2, 40), "distance": -quality, "flat": np.ones(40)}
    measures["gappy"] = [None, math.nan, *(quality + random.normal(0, 1, 40))[2:]]
    plots = scatter_folder(folder, 40, measures=measures)
    table = np.clip(np.rint(quality + random.normal(0, 0.5, (3, 40))), 0, 3).astype(int).tolist()
    files = [rating_file(tmp_path / f"{at}.json", f"rater {at}", plots, row) for at, row in enumerate(table)]
    found = fs.ratings(folder, files)
    summary, medians = found.summary, [statistics.median(column) for column in zip(*table, strict=True)]
    assert dict(found.medians.select("plot", "median").rows()) == dict(zip(plots["plot"], medians, strict=True))
    equal = [a == b for first, second in combinations(table, 2) for a, b in zip(first, second, strict=True)]
    assert summary["agreement"]["exact"] == pytest.approx(statistics.mean(equal))

    lines = {line["measure"]: line for line in summary["measures"]}
    assert (list(lines), summary["best_measure"]) == (["distance", "gappy", "weak", "flat"], "distance")
    assert lines["distance"]["tau"] == pytest.approx(slow_tau(-quality, medians))
    assert (lines["flat"]["tau"], lines["gappy"]["questions"]) == (None, 38)
    best, gappy = slow_tau(quality[2:], medians[2:]), slow_tau(measures["gappy"][2:], medians[2:])
    z = (math.atanh(best) - math.atanh(gappy)) / math.sqrt(2 * 0.437 / 34)
    assert lines["gappy"]["against_best"] == pytest.approx({"z": z, "p": math.erfc(z / math.sqrt(2))})
    assert "'gappy' has no value for 2 questions, which its τ leaves out." in summary["warnings"]
    means = {(line["mechanism"], line["epsilon"]): line["mean_rating"] for line in summary["mechanisms"]}
    assert len(means) == 4
    assert means["dawa", 0.75] == pytest.approx(statistics.mean(medians[21::2]))


def test_a_stricter_rater_lowers_the_icc(folder, team):
    # Mean squares: 1.6 between plots, 3 between raters, and no error.
    summary = fs.ratings(folder, team([0, 0, 1, 1, 2, 2], [1, 1, 2, 2, 3, 3])).summary
    assert summary["agreement"] == {"icc": pytest.approx(1.6 / 2.6), "icc_questions": 6, "exact": 0, "pairs": 6}


def test_raters_who_disagree_are_warned(folder, team):
    warnings = fs.ratings(folder, team([0, 1, 2, 3, 0, 3], [3, 2, 1, 0, 1, 3])).summary["warnings"]
    assert "ICC is under 0.6" in warnings[0]
    assert "none is named the best" in warnings[1]


def test_unfinished_work_is_used_and_counted(folder, team):
    found = fs.ratings(folder, team([0, 1, 2, 3, 3, None], [0, 1, 3, None, None, None]))
    assert found.medians.sort("utility").select("median", "raters").rows() == [(0, 2), (1, 2), (2.5, 2), (3, 1), (3, 1)]
    summary = found.summary
    assert (summary["agreement"]["icc_questions"], summary["unrated_questions"], summary["unrated_plots"]) == (3, 1, 1)
    assert "'rater 1' answered 3 of 6 questions." in summary["warnings"]
    assert "Not every rater answered 2 of the 5" in summary["warnings"][2]


@pytest.mark.parametrize(
    ("raters", "warning"),
    [([[0, 0, 1, 2, 3, 3]], "There is one rater"), ([[1] + [None] * 5, [None] * 5 + [1]], "Not every rater")],
)
def test_agreement_needs_two_ratings_of_a_question(folder, team, cli, raters, warning):
    done = cli("ratings", folder, *team(*raters))
    assert (done.returncode, "Agreement: undefined" in done.stdout, warning in done.stderr) == (0, True, True)


def test_a_rater_may_rate_several_pages(tmp_path, cli):
    first = scatter_folder(tmp_path / "a", measures={"utility": range(6)})
    brought = dict.fromkeys(("mechanism", "options", "epsilon"), (None,))
    second = scatter_folder(tmp_path / "b", 1, seed=1, measures={"emd": [1]}, **brought)
    paths = [
        *(tmp_path / "a", tmp_path / "b"),
        rating_file(tmp_path / "1.json", "[red]R\x1b", first, [0, 0, 1, 2, 3, 3]),
        rating_file(tmp_path / "2.json", "[red]r\x1b ", first, [3, 3, 2, 1, 0, 0], "correlation"),
        rating_file(tmp_path / "3.json", "[red]R\x1b", second, [2]),
    ]
    summary = fs.ratings(paths[:2], paths[2:]).summary
    assert [line["rated"] for line in summary["raters"]] == [13]
    tau = slow_tau(range(6), [0, 0, 1, 2, 3, 3])
    assert summary["measures"][0]["tau_by_task"] == pytest.approx({"clusters": tau, "correlation": -tau})
    printed = cli("ratings", *paths).stdout
    assert "your release" in printed
    assert r"[red]R\x1b" in printed


def test_the_command_writes_a_folder(tmp_path, folder, team, cli):
    files, out = team([0, 0, 1, 2, 3, 3], [0, 1, 1, 2, 3, None]), tmp_path / "out"
    done = cli("ratings", *files, folder, "--json", "--out", out)
    found = fs.ratings(folder, files)
    assert json.loads(done.stdout) == json.loads((out / "summary.json").read_text()) == found.summary
    assert pl.read_parquet(out / "medians.parquet").equals(found.medians)
    assert pl.read_parquet(out / "ratings.parquet").equals(found.ratings)
    assert cli("ratings", folder, *files, "--out", out).returncode == 2
    assert cli("ratings", folder, *files, "--out", out, "--overwrite").returncode == 0
    assert cli("ratings", folder, *files, "--out", folder, "--overwrite").returncode == 2
    assert "does not exist" in cli("ratings", tmp_path / "typo", *files).stderr
    assert "at least one file" in cli("ratings", folder).stderr
    assert "at least one folder" in cli("ratings", *files).stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        *[
            (lambda text, bad=bad: text.replace('"rating": 3', f'"rating": {bad}'), "entry 6: a rating is the number")
            for bad in ("4", "-1", "1.5", "true", '"2"', "NaN")
        ],
        (lambda text: text[:-9], "not JSON"),
        (lambda text: "[]", "not saved by the rating page"),
        (lambda text: text.replace('version": 1', 'version": 2'), "upgrade"),
        (lambda text: text.replace("rater 0", " "), "needs a rater's name"),
        (lambda text: text.replace("clusters", "outliers"), "entry 1: it needs"),
        (lambda text: text.replace('"plot": "', '"plot": "f', 2), "2 plots that these folders do not hold"),
        (lambda text: text.replace("}]", "}, " + text.partition("[")[2][:-1]), "entry 7: .* twice"),
        (lambda text: text.replace('g": 0', 'g": null').replace('g": 3', 'g": null'), "no rating yet"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, folder, team, damage, message):
    (file,) = team([0, 0, 0, 0, 0, 3])
    file.write_text(damage(file.read_text()))
    with pytest.raises(fs.InputError, match=message):
        fs.ratings(folder, file, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_raters_files_fill_each_others_gaps(folder, team):
    first, second = team([0, 1, 2, None, None, None], [None, None, 2, 3, 3, None])
    second.write_text(second.read_text().replace("rater 1", "Rater 0"))
    (rater,) = fs.ratings(folder, [first, second, first]).summary["raters"]
    assert rater == {"rater": "rater 0", "rated": 5, "asked": 6, "mean_rating": 1.8}


def test_nothing_counts_twice(folder, team):
    first, second = team([0] * 6, [1] * 6)
    second.write_text(second.read_text().replace("rater 1", " Rater 0"))
    with pytest.raises(fs.InputError, match=r"'rater 0' is given twice.* To join them"):
        fs.ratings(folder, [first, second])
    with pytest.raises(fs.InputError, match="the same plots"):
        fs.ratings([folder, folder], first)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("summary.json", lambda data: data[:-1], "not JSON"),
        ("summary.json", lambda data: data.replace(b"scatter", b"counts"), "not a folder written by scatter"),
        ("summary.json", lambda data: data.replace(b": 1", b": 2"), "upgrade"),
        ("summary.json", lambda data: data.replace(b"utility", b"other"), "damaged"),
        ("plots.parquet", lambda data: data[:-20], "damaged"),
    ],
)
def test_a_bad_folder_is_refused(folder, team, name, damage, message):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(fs.InputError, match=message):
        fs.ratings(folder, team([0] * 6))
