"""Delta and Iceberg tables: the lines of one version, in bounded pieces, without the files that --where rules out."""

import datetime as dt
import decimal
import io
import shutil
import uuid
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.types import LongType, StringType

import fastscore as fs
from fastscore.tables.arranging import table as table_module
from fastscore.tables.deriving.selection import Selection
from tests.helpers import KEYS
from tests.tables.lakes import add_iceberg_deletes, delta_by_hand, lines_of, pieces_of, puffin
from tests.tables.support import RELEASE, SECRET, TRUTH, assert_same, assert_says, refusal, save

pytestmark = pytest.mark.filterwarnings("ignore")  # The catalog leaves its connections to the garbage collector.

ODD_NAMES = ["My Drive", "Zürich", "a%20b", "50%", "a#b", "a?b", "a+b"]
NUMBERS = pl.DataFrame({"n": range(5000)})
JOB = {"map": "area", "time": "month", "gate": ["score>=0.999"]}


@pytest.fixture
def iceberg(tmp_path):
    """Make an Iceberg table of some frames, with a commit for each."""
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=(tmp_path / "ware house").as_uri())
    catalog.create_namespace("n")

    def make(*frames, partition_by=None, **properties):
        frames = [frame.to_arrow() if isinstance(frame, pl.DataFrame) else frame for frame in frames]
        table = catalog.create_table("n.t", frames[0].schema, properties=properties)
        if partition_by:
            with table.update_spec() as spec:
                spec.add_identity(partition_by)
        for frame in frames:
            table.append(frame)
        return table

    yield make
    catalog.engine.dispose()


def root_of(table):
    return Path(table.location().removeprefix("file://"))


@pytest.fixture(params=["Delta", "Iceberg"])
def lake(request, tmp_path, iceberg):
    """Make a table of either kind, and return its location."""

    def make(*frames, partition_by=None):
        if request.param == "Iceberg":
            return iceberg(*frames, partition_by=partition_by).metadata_location
        for frame in frames:
            write_deltalake(tmp_path / "delta", frame.to_arrow(), mode="append", partition_by=partition_by)
        return tmp_path / "delta"

    return make


def parquet(frame):
    frame.write_parquet(data := io.BytesIO())
    return data.getvalue()


def test_a_delta_table_is_read_without_its_removed_files(tmp_path):
    path = tmp_path / "lake" / "day=1"
    write_deltalake(path, RELEASE.with_columns(year=2020).to_arrow(), partition_by="year")
    write_deltalake(path, TRUTH.with_columns(year=2020).to_arrow(), mode="overwrite")
    DeltaTable(path).optimize.compact()
    DeltaTable(path).create_checkpoint()
    assert_same(fs.score(path, RELEASE, **KEYS, strict=True))
    for around in (path / "year=2020", path / "*" / "*.parquet", path.parent):
        assert_says(refusal(around, RELEASE), "is a Delta table")


def test_an_iceberg_table_is_read_by_its_metadata(iceberg):
    table = iceberg(RELEASE)
    table.overwrite(TRUTH.to_arrow())
    assert_same(fs.score(table.metadata_location, RELEASE, **KEYS))
    for folder in (root_of(table), root_of(table) / "data"):
        assert_says(refusal(folder, RELEASE), "is an Iceberg table", ".metadata.json")


@pytest.mark.parametrize("name", ODD_NAMES)
def test_deletion_vectors_hold_under_any_path(tmp_path, name):
    deleted = [0, 17, *range(900, 2100), 4999]
    files = {f"{name}/{name}.parquet": NUMBERS, "whole.parquet": NUMBERS.head(1)}
    root = delta_by_hand(tmp_path / name, files, {"n": "long"}, deleted=deleted, row_group_size=700)
    assert lines_of(root, piece_bytes=2000) == sorted([(0,), *NUMBERS.filter(~pl.col("n").is_in(deleted)).rows()])


def test_deletion_vectors_hold_where_row_groups_are_skipped(tmp_path):
    root = delta_by_hand(tmp_path, {"p.parquet": NUMBERS}, {"n": "long"}, deleted=[1, 3001], row_group_size=3)
    assert lines_of(root, selections=(Selection("n", ("3000",), is_wanted=True),)) == [(3000,), (3002,)]


def test_a_fault_is_placed_by_its_row_in_the_file(tmp_path):
    lines = pl.DataFrame({"area": list("abcd"), "month": 1, "theft": [-1, 5, 6, -int(SECRET)]})
    types = {"area": "string", "month": "long", "theft": "long"}
    message = refusal(delta_by_hand(tmp_path, {"p.parquet": lines}, types, deleted=[0]), lines)
    assert_says(message, "p.parquet), row 4")
    assert SECRET not in message


def test_mapped_columns_may_be_swapped_dropped_and_added_again(tmp_path):
    files = {"p.parquet": pl.DataFrame({"a": [1], "b": [2], "c": [3]})}
    stored = {"a": "b", "b": "a", "c": "col-new", "day": "col-day"}
    types = {"a": "long", "b": "long", "c": "long", "day": "date"}
    root = delta_by_hand(tmp_path, files, types, mapping="name", stored=stored, partition={"day": "2020-01-02"})
    selections = (Selection("a", ("2",), is_wanted=True),)
    assert lines_of(root, selections=selections) == [(2, 1, None, dt.date(2020, 1, 2))]


def test_columns_mapped_by_id(tmp_path):
    fields = [pa.field(name, pa.int64(), metadata={"PARQUET:field_id": key}) for name, key in (("a", "2"), ("b", "1"))]
    files = {"p.parquet": pa.table([[1], [2]], pa.schema(fields))}
    assert lines_of(delta_by_hand(tmp_path, files, {"a": "long", "b": "long"}, mapping="id")) == [(2, 1)]


def test_widened_types(tmp_path):
    old = pl.DataFrame({"n": pl.Series([7], dtype=pl.Int8), "at": dt.date(2020, 1, 2)})
    new = pl.DataFrame({"n": [2**40], "at": dt.datetime(2020, 1, 2, 3)})
    features = ["typeWidening", "timestampNtz", "v2Checkpoint"]
    root = delta_by_hand(tmp_path, {"old": old, "new": new}, {"n": "long", "at": "timestamp_ntz"}, features=features)
    assert lines_of(root) == [(7, dt.datetime(2020, 1, 2)), (2**40, dt.datetime(2020, 1, 2, 3))]


def test_far_timestamps_as_spark_writes_them(tmp_path):
    files = {"p.parquet": pl.DataFrame({"at": [dt.datetime(9999, 12, 31)]})}
    root = delta_by_hand(tmp_path, files, {"at": "timestamp"}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert lines_of(root) == [(dt.datetime(9999, 12, 31, tzinfo=dt.UTC),)]


@pytest.mark.parametrize("feature", ["somethingNew", "variantShredding"])
def test_an_unknown_feature_is_refused_by_name(tmp_path, feature):
    root = delta_by_hand(tmp_path, {"p.parquet": NUMBERS}, {"n": "long"}, features=[feature])
    assert_says(refusal(root, RELEASE), feature, "export")


def test_a_delta_table_may_gain_a_column(tmp_path):
    write_deltalake(tmp_path, pa.table({"a": [1]}))
    write_deltalake(tmp_path, pa.table({"b": ["x"], "a": [2]}), mode="append", schema_mode="merge")
    assert lines_of(tmp_path) == [(1, None), (2, "x")]


def test_iceberg_s_columns_and_partitions_may_change(iceberg):
    table = iceberg(pa.table({"a": pa.array([1], pa.int32()), "b": [2], "c": ["old"]}), partition_by="b")
    with table.update_schema() as schema:
        schema.rename_column("a", "first").update_column("a", LongType()).delete_column("c")
    with table.update_schema() as schema:
        schema.rename_column("b", "a").add_column("c", StringType())
    with table.update_spec() as spec:
        spec.remove_field("b").add_identity("c")
    table.append(pa.table({"first": [2**40], "a": [3], "c": ["new"]}))
    assert lines_of(table.metadata_location) == [(1, 2, None), (2**40, 3, "new")]
    for column, value, line in (("first", "1", (1, 2, None)), ("a", "3", (2**40, 3, "new"))):
        assert lines_of(table.metadata_location, selections=(Selection(column, (value,), True),)) == [line]


def test_files_that_were_added_to_iceberg_have_no_ids(iceberg, tmp_path):
    table = iceberg(pa.table({"a": [1]}))
    pq.write_table(pa.table({"a": [2]}), tmp_path / "added.parquet")
    table.add_files([str(tmp_path / "added.parquet")])
    with table.update_schema() as schema:
        schema.rename_column("a", "b")
    assert lines_of(table.metadata_location) == [(1,), (2,)]


@pytest.mark.parametrize("file_format", [FileFormat.PARQUET, FileFormat.PUFFIN])
def test_iceberg_s_deletes_by_position(iceberg, file_format):
    table = iceberg(NUMBERS, NUMBERS + 5000, **{"write.parquet.row-group-limit": "700"})
    address, _ = (task.file.file_path for task in table.scan().plan_files())
    for rows in ([0, 699, 700], [700, 4999]):
        positions = parquet(pl.DataFrame({"file_path": address, "pos": rows}))
        content = puffin(address, rows) if file_format == FileFormat.PUFFIN else positions
        add_iceberg_deletes(table, content, file_format=file_format)
    lines = lines_of(table.metadata_location, piece_bytes=2000)
    assert len(lines) == 9996
    assert lines == sorted(pl.DataFrame(table.scan().to_arrow()).rows())


def test_equality_deletes_are_refused_by_name(iceberg):
    table = iceberg(TRUTH)
    add_iceberg_deletes(table, parquet(TRUTH.head(1)), DataFileContent.EQUALITY_DELETES)
    assert_says(refusal(table.metadata_location, RELEASE), "equality deletes", "compact")


@pytest.mark.parametrize("hint", ["2", "2\n", "1"])
def test_a_version_hint_leads_to_the_latest_version_and_a_rollback_holds(iceberg, hint):
    table = iceberg(TRUTH)
    good = table.current_snapshot().snapshot_id
    table.append(RELEASE.to_arrow())
    folder = root_of(table) / "metadata"
    shutil.copy(table.metadata_location.removeprefix("file://"), folder / "v1.metadata.json")
    table.manage_snapshots().rollback_to_snapshot(good).commit()
    shutil.copy(table.metadata_location.removeprefix("file://"), folder / "v2.metadata.json")
    save(folder / "version-hint.text", hint)
    assert_same(fs.score(root_of(table), RELEASE, **KEYS))


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_iceberg_table_that_has_moved(iceberg, tmp_path, name):
    table = iceberg(TRUTH, partition_by="area")
    moved = root_of(table).rename(tmp_path / name)
    assert_same(fs.score(moved / "metadata" / Path(table.metadata_location).name, RELEASE, **KEYS))


def test_odd_partition_values(lake):
    lines = pl.DataFrame({"area": [*ODD_NAMES, "a/b=c", "01", None], "n": range(10)})
    location = lake(lines, partition_by="area")
    assert lines_of(location) == lines.sort("area", nulls_last=True).rows()
    for number, name in enumerate(ODD_NAMES):
        assert lines_of(location, selections=(Selection("area", (name,), True),))[0] == (name, number)


@pytest.mark.parametrize(
    "value", [True, 1.5, decimal.Decimal("1.50"), dt.date(1, 1, 1), dt.datetime(2020, 1, 2, 3, tzinfo=dt.UTC)], ids=str
)
def test_partitions_of_any_type(lake, value):
    assert lines_of(lake(pl.DataFrame({"key": [value], "n": [1]}), partition_by="key")) == [(value, 1)]


def test_uuids_are_text(iceberg):
    key = uuid.uuid4()
    table = iceberg(pa.table({"key": pa.array([key.bytes], pa.uuid())}))
    assert lines_of(table.metadata_location) == [(str(key),)]


def test_a_nested_column_is_skipped_unless_it_is_used(lake):
    location = lake(TRUTH.with_columns(notes=pl.struct("month")))
    assert_same(fs.score(location, RELEASE, **KEYS))
    assert_says(refusal(location, RELEASE.with_columns(notes=1), by="notes"), "notes")


def test_a_table_without_lines(lake):
    assert_says(refusal(lake(TRUTH.clear()), RELEASE), "no rows")


def test_a_large_file_comes_in_small_pieces(lake):
    heights = [piece.height for piece in pieces_of(lake(pl.DataFrame({"n": range(100_000)})), piece_bytes=80_000)]
    assert sum(heights) == 100_000
    assert max(heights) <= 10_000


DAYS = {
    "numbers": ([1, 2], "2.0"),
    "text": (["1", "2"], "2.0"),
    "dates": ([dt.date(1, 1, 1), dt.date(2020, 2, 3)], "2020-02"),
    "times": ([dt.datetime(2020, 1, 1, 5), dt.datetime(2020, 2, 3, 23)], "2020-02-03"),
}


@pytest.mark.parametrize("partition_by", ["day", None])
@pytest.mark.parametrize("kind", DAYS)
def test_where_does_not_open_other_files(lake, tmp_path, kind, partition_by):
    (other, wanted), spelling = DAYS[kind]
    others = RELEASE.with_columns(day=pl.lit(other), theft=pl.lit(777, pl.Int64))
    location = lake(others, TRUTH.with_columns(day=pl.lit(wanted)), partition_by=partition_by)
    assert_says(refusal(location, RELEASE, where="day=1999-01-01", ignore="day"), "no line")
    (unwanted,) = (path for path in tmp_path.rglob("*.parquet") if 777 in pl.read_parquet(path.read_bytes())["theft"])
    unwanted.unlink()
    assert_same(fs.score(location, RELEASE, **KEYS, where=f"day={spelling}", ignore="day"))
    assert_says(refusal(location, RELEASE, by="day"), unwanted.name, "is not there")


def test_a_partition_that_is_a_key_is_known_from_the_log(lake, tmp_path):
    days = [TRUTH.filter(month=month).with_columns(month=pl.lit(f"2020-0{month}-01")) for month in (1, 2)]
    location = lake(*days, partition_by="month")
    next(tmp_path.rglob("month=2020-01-01/*.parquet")).unlink()
    assert fs.score(location, days[1], **KEYS, where="month=2020-02", time_unit="month").score == 1


def test_pruned_files_still_show_what_a_value_means(lake):
    truth = pl.DataFrame({"area": ["1.10", "a", "1.1"], "day": [1, 1, 2], "x": [5, 6, 7], "y": [1, 9, 3]})
    release = truth.head(2).with_columns(area=pl.Series(["1.1", "a"]))
    options = {"map_keys": "area", "where": "day=1", "ignore": "day"}
    assert_same(fs.score(lake(truth, partition_by="day"), release, **options), fs.score(truth, release, **options))


def test_a_commit_during_the_run_is_not_seen(tmp_path, monkeypatch):
    write_deltalake(tmp_path, TRUTH.to_arrow())
    expected = fs.score(TRUTH, RELEASE, **KEYS)
    pieces = table_module.Table.raw_pieces

    def interrupted(*arguments, **keywords):
        write_deltalake(tmp_path, RELEASE.to_arrow(), mode="overwrite")
        return pieces(*arguments, **keywords)

    monkeypatch.setattr(table_module.Table, "raw_pieces", interrupted)
    assert_same(fs.score(tmp_path, RELEASE, **KEYS), expected)


def assert_rescored_after(change, release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRUTH.write_parquet("t.parquet")
    jobs = {"job": [{"name": "j", "truth": "t.parquet", "release": str(release), **JOB}]}
    first, second = fs.score_batch(jobs), fs.score_batch(jobs)
    assert (first.passed, first.jobs[0].skipped, second.jobs[0].skipped) == (True, False, True)
    change()
    assert not fs.score_batch(jobs).passed


@pytest.mark.parametrize("change", ["restored", "partition deleted"])
def test_batch_sees_a_change_to_delta_s_log_alone(tmp_path, monkeypatch, change):
    path = tmp_path / "r"
    write_deltalake(path, RELEASE.to_arrow(), partition_by="area")
    write_deltalake(path, TRUTH.to_arrow(), mode="overwrite")
    changes = {
        "restored": lambda: DeltaTable(path).restore(0),
        "partition deleted": lambda: DeltaTable(path).delete("area = 'north'"),
    }
    assert_rescored_after(changes[change], path, tmp_path, monkeypatch)


def test_batch_sees_iceberg_rolled_back(iceberg, tmp_path, monkeypatch):
    table = iceberg(RELEASE)
    old = Path(table.metadata_location).name
    table.overwrite(TRUTH.to_arrow())
    hint = save(root_of(table) / "metadata" / "version-hint.text", Path(table.metadata_location).name)
    assert_rescored_after(lambda: save(hint, old), root_of(table), tmp_path, monkeypatch)
