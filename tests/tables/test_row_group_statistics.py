"""Row groups are passed over by their statistics, whatever those hold."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastscore.tables.deriving.selection import Selection
from tests.helpers import KEY_FLAGS
from tests.tables.lakes import pieces_of
from tests.tables.support import finish, python

DAY = 19783  # 2024-03-01
NANOSECONDS = pa.array([DAY * 86_400 * 10**9 + 1, 1], pa.timestamp("ns"))
WITHOUT_PANDAS = """
import sys
class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoPandas())
from fastscore.cli.main import main
sys.exit(main())
"""


def two_groups(path, values):
    table = pa.table({"key": values, "area": ["a", "a"], "month": [1, 1], "x": [10, 20]})
    pq.write_table(table, path, row_group_size=1)
    return path


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (pa.array([DAY, -719528], pa.date32()), "2024-03-01"),
        (pa.array([DAY, 2**31 - 1], pa.date32()), "2024Q1"),
        (pa.array([2932896, DAY], pa.date32()), "9999-12-31"),
        (pa.array([DAY * 86_400_000, 2**62], pa.timestamp("ms", "Asia/Tokyo")), "2024-03-01"),
        (pa.array([DAY * 86_400, 0], pa.timestamp("s")), "2024-03-01"),
        (NANOSECONDS, "2024-03-01"),
        (pa.array([2**63 + 1, 1], pa.uint64()), str(2**63 + 1)),
        (pa.array([True, False]), "TRUE"),
        (pa.array(["é", "e"]), "é"),
    ],
)
def test_only_the_wanted_group_is_read(tmp_path, values, wanted):
    pieces = pieces_of(two_groups(tmp_path / "t", values), selections=(Selection("key", (wanted,), True),))
    assert pl.concat(pieces)["x"].to_list() == [10]


def test_a_duration_is_not_taken_for_its_number(tmp_path):
    path = two_groups(tmp_path / "t", pa.array([1000, 2000], pa.duration("ms")))
    assert pl.concat(pieces_of(path, selections=(Selection("key", ("PT1S",), True),))).height == 2


def test_nanoseconds_without_pandas(tmp_path):
    path = two_groups(tmp_path / "t", NANOSECONDS)
    run = finish(python("-c", WITHOUT_PANDAS, "score", path, path, *KEY_FLAGS, "--where", "key=2024-03-01"))
    assert run.returncode == 0, run.stderr
