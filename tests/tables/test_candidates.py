"""Candidate releases, given as `releases/{name}.csv` with `by="name"`."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.engine.cluster.in_process import InProcess
from tests.helpers import assert_same_figures
from tests.tables.support import assert_says, save, warned


def people(seed, size=300):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "area": rng.choice(["north", "south", "west"], size),
            "rooms": rng.integers(1, 4, size),
            "owns": rng.random(size) < 0.3,
            "pay": rng.integers(1, 9, size) * 1.25,
        }
    )


TRUTH, A, B = map(people, range(3))
OPTIONS = {
    "score": {"map_keys": "area", "category": ["rooms", "owns", "pay"]},
    "tabulate": {"level": "area", "table": ["rooms", "owns", "pay"]},
    "marginals": {},
    "values": {"map_keys": ["area", "rooms", "owns"], "value": "pay=mean(pay)"},
}
every_command = pytest.mark.parametrize("command", OPTIONS)


def judge(command, release, truth=TRUTH, **options):
    return getattr(fs, command)(truth, release, **OPTIONS[command] | options)


def published(command, records):
    """What a release of some records holds, for a command."""
    return records.group_by("area", "rooms", "owns").agg(pl.mean("pay")) if command == "values" else records


def write(folder, command="marginals", **candidates):
    for name, records in candidates.items():
        save(folder / f"{name}.csv", published(command, records).write_csv())
    return folder / "{name}.csv"


def groups(result):
    return {group["by"]["name"]: group for group in result.summary["groups"]}


def assert_as_alone(group, command, records, **options):
    alone = judge(command, published(command, records), **options).summary
    field = {"marginals": "k_marginal", "values": "values"}.get(command, "score")
    assert_same_figures(group[field], alone[field])


def refusal(command, release, **options):
    with pytest.raises(fs.InputError) as caught:
        judge(command, release, **{"by": "name"} | options)
    return str(caught.value)


WRITERS = {
    "R": lambda table, path: (
        table.with_columns(pl.col("owns").cast(pl.String).str.to_uppercase())
        .with_row_index("", 1)
        .write_csv(path, separator=";", decimal_comma=True)
    ),
    "reordered": lambda table, path: table[:, ::-1].rename(str.upper).write_csv(path),
    "digits": lambda table, path: table.cast({"owns": pl.Int8}).write_csv(path),
    "Parquet": lambda table, path: table.cast({"rooms": pl.Float64, "area": pl.Categorical}).write_parquet(path),
}


@every_command
def test_each_candidate_has_its_own_figures_however_it_was_written(command, tmp_path):
    write(tmp_path, command, plain=A)
    for name, writer in WRITERS.items():
        writer(published(command, B), tmp_path / f"{name}.dat")
    found = groups(judge(command, tmp_path / "{name}.*", by="name"))
    assert found.keys() == {"plain", *WRITERS}
    for name, group in found.items():
        assert_as_alone(group, command, A if name == "plain" else B)


@pytest.mark.parametrize("writer", WRITERS)
def test_the_first_candidate_may_be_the_odd_one(writer, tmp_path):
    WRITERS[writer](A, tmp_path / "a.dat")
    found = groups(judge("marginals", write(tmp_path, b=B).with_suffix(".*"), by="name"))
    assert_as_alone(found["a"], "marginals", A)
    assert_as_alone(found["b"], "marginals", B)


def test_wide_counts_may_be_whole_in_one_candidate_only(tmp_path):
    truth = pl.DataFrame({"area": [1, 2], "theft": [10, 40], "fire": [30, 5]})
    noisy = truth.with_columns(area=pl.col("area").cast(pl.String), fire=pl.col("fire") * 0.35)
    truth.write_parquet(tmp_path / "a.parquet")
    noisy.write_parquet(tmp_path / "b.parquet")
    found = groups(fs.score(truth, tmp_path / "{name}.parquet", map_keys="area", by="name"))
    assert [group["score"] for group in found.values()] == [1, fs.score(truth, noisy, map_keys="area").score]


@pytest.mark.parametrize(
    "names",
    [
        ["eps0.5", "1.10", "2024-01", "model a"],
        ["1.10", "1.2"],
        ["1", "1.0"],
        ["01", "1"],
        ["2024-01", "2024-02"],
        ["01-02-2024", "02-01-2024"],
    ],
    ids=" ".join,
)
def test_names_stay_distinct_and_recognisable(names, tmp_path):
    pattern = write(tmp_path, **dict.fromkeys(names, A))
    assert set(groups(judge("score", pattern, by="name"))) == set(names)
    assert len(groups(judge("tabulate", pattern, by="name", exclude={"name": names[-1]}))) == len(names) - 1


def test_names_that_are_plain_numbers_sort_as_numbers(tmp_path):
    pattern = write(tmp_path, **dict.fromkeys(["0.5", "2.0", "10.0"], A))
    assert list(groups(judge("score", pattern, by="name"))) == [0.5, 2, 10]


def test_the_truth_is_no_candidate(tmp_path):
    TRUTH.write_csv(tmp_path / "truth.csv")
    result = judge("score", write(tmp_path, a=A, b=B), truth=tmp_path / "truth.csv", by="name")
    assert list(groups(result)) == ["a", "b"]
    assert "not-a-candidate" in result.summary["warning_codes"]


def test_nor_is_the_holdout(tmp_path):
    result = judge("marginals", write(tmp_path, a=A, held=B), by="name", holdout=tmp_path / "held.csv")
    assert list(groups(result)) == ["a"]
    assert_says(warned(result), "held.csv")


@every_command
@pytest.mark.parametrize("content", ["", "area,rooms,owns,pay\n"], ids=["no bytes", "no rows"])
def test_an_empty_candidate_is_refused_until_it_is_excluded(command, content, tmp_path):
    pattern = write(tmp_path, command, good=A)
    save(tmp_path / "eps0.5.csv", content)
    assert_says(refusal(command, pattern), "'eps0.5'", "no rows")
    assert list(groups(judge(command, pattern, by="name", exclude="name=eps0.5"))) == ["good"]


def test_so_is_one_of_which_no_line_is_selected(tmp_path):
    pattern = write(tmp_path, a=A, b=B.filter(area="west"))
    assert_says(refusal("marginals", pattern, where="area=north"), "'b'", "selected")


@pytest.mark.parametrize("command", ["score", "tabulate", "marginals"])
def test_candidates_are_not_pooled_in_silence(command, tmp_path):
    pattern = write(tmp_path, a=A, b=B)
    result = judge(command, pattern)
    assert "pooled-candidates" in result.summary["warning_codes"]
    assert_says(warned(result), "--by 'name'")
    for options in ({"ignore": "name"}, {"where": "name=a"}, {"by": "name"}):
        assert "pooled-candidates" not in judge(command, pattern, **options).summary["warning_codes"]


def test_nor_are_their_cells(tmp_path):
    assert_says(refusal("values", write(tmp_path, "values", a=A, b=B), by=None), "--by")


def test_a_column_that_hides_the_names_is_pointed_out(tmp_path):
    truth, a, b = (table.rename({"area": "name"}) for table in (TRUTH, A, B))
    pattern = write(tmp_path, a=a, b=b)
    assert_says(refusal("marginals", pattern, truth=truth), "'name' of its own", "another word")
    assert "pooled-candidates" in judge("marginals", pattern, truth=truth).summary["warning_codes"]


@pytest.mark.parametrize("engine", [None, InProcess()], ids=["local", "cluster"])
def test_marginals_measures_all_on_the_columns_that_they_share(engine, tmp_path):
    TRUTH.write_parquet(truth := tmp_path / "truth.parquet")
    pattern = write(tmp_path, a=A.drop("pay"), b=B.drop("owns"), whole=B.with_columns(note=1))
    result = judge("marginals", pattern, truth=truth, by="name", engine=engine, out=tmp_path / "out")
    assert list(result.summary["columns"]) == ["area", "rooms"]
    for group, records in zip(groups(result).values(), (A, B, B), strict=True):
        assert_as_alone(group, "marginals", records, columns="area,rooms")
    warnings = dict(zip(result.summary["warning_codes"], result.summary["warnings"], strict=True))
    assert_says(warnings["unshared-columns"], "'a' lacks 'pay'", "'b' lacks 'owns'")
    assert warnings["one-sided-columns"].endswith(": 'note'.")


@pytest.mark.parametrize("options", [{"columns": "area,pay"}, {"where": "pay=2.5"}, {"count": "pay"}], ids=str)
def test_but_not_without_a_column_that_a_keyword_names(options, tmp_path):
    assert_says(refusal("marginals", write(tmp_path, a=A, b=B.drop("pay")), **options), "b.csv) lacks 'pay'")


@pytest.mark.parametrize("command", ["score", "tabulate", "values"])
def test_the_other_commands_name_the_file_that_lacks_a_column(command, tmp_path):
    pattern = write(tmp_path, command, b=B)
    published(command, A).drop("owns").write_csv(tmp_path / "a.csv")
    assert_says(refusal(command, pattern), "a.csv) lacks 'owns'")
    published(command, A).with_columns(note=1).write_csv(tmp_path / "a.csv")
    assert_as_alone(groups(judge(command, pattern, by="name", ignore="note"))["a"], command, A)


def test_check_suggests_judging_them_apart(tmp_path):
    TRUTH.write_csv(tmp_path / "truth.csv")
    findings = fs.check(tmp_path / "truth.csv", write(tmp_path, a=A, b=B))
    assert "--by name" in findings["command"]
    assert "--by name" in findings["marginals_command"]


def test_an_area_that_one_candidate_lacks_is_not_taken_for_misspelt(tmp_path):
    result = judge("tabulate", write(tmp_path, a=A, b=B.filter(area="west")), by="name")
    assert "Leading zeros" not in warned(result)


@every_command
def test_a_separator_at_the_end_of_one_candidates_lines_is_no_column(command, tmp_path):
    write(tmp_path, command, a=A, b=B)
    expected = judge(command, tmp_path / "{name}.csv", by="name")
    (tmp_path / "a.csv").write_text(published(command, A).write_csv(line_terminator=",\n"))
    assert_same_figures(groups(judge(command, tmp_path / "{name}.csv", by="name")), groups(expected))
