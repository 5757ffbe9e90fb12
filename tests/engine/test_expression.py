"""`row_score` behaves as a Polars expression."""

import polars as pl
import pytest

import fastscore as fs
from tests import oracle

FRAME = pl.DataFrame({"g": list("xyxy"), "a": [9, 0, 4, 1], "b": [1, 0, 4, 7], "A": [8, 3, 5, 2], "B": [2, 0, -1, 14]})
SCORES = [oracle.row_score(row[1:3], row[3:])["score"] for row in FRAME.rows()]


def row_score():
    return fs.row_score(["a", "b"], ["A", "B"])


def test_it_adds_a_column_of_scores():
    scored = FRAME.with_columns(row_score())
    assert scored.columns == [*FRAME.columns, "score"]
    assert scored["score"].to_list() == pytest.approx(SCORES)


def test_its_type_is_known_without_running_it():
    assert FRAME.lazy().select(row_score()).collect_schema() == {"score": pl.Float64}


def test_it_streams_from_file_to_file(tmp_path):
    FRAME.write_parquet(tmp_path / "in.parquet", row_group_size=1)
    pl.scan_parquet(tmp_path / "in.parquet").select(row_score()).sink_parquet(tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["score"].to_list() == pytest.approx(SCORES)


def test_it_filters():
    assert FRAME.filter(row_score() > 0.5)["a"].to_list() == [9, 1]


def test_it_aggregates():
    means = dict(FRAME.group_by("g").agg(row_score().mean()).rows())
    assert means == pytest.approx({"x": sum(SCORES[::2]) / 2, "y": sum(SCORES[1::2]) / 2})


def test_no_rows_give_no_scores():
    assert FRAME.clear().select(row_score()).shape == (0, 1)


def test_sides_of_different_widths_are_refused_at_once():
    with pytest.raises(fs.InputError, match="truth has 2 columns and the release 1"):
        fs.row_score(["a", "b"], ["A"])


def test_a_bad_setting_is_refused_at_once():
    with pytest.raises(fs.InputError, match="threshold"):
        fs.row_score(["a"], ["A"], threshold=2)
