from collections.abc import Callable
from typing import NamedTuple

import polars as pl

PASSWORD = "hunter2@/x"
_SQL_TYPES = {pl.String: "TEXT", pl.Int64: "BIGINT", pl.Float64: "DOUBLE PRECISION", pl.Date: "DATE"}


def as_sql(value):
    return "NULL" if value is None else str(value) if isinstance(value, int | float) else f"'{value}'"


class Database(NamedTuple):
    location: str
    run: Callable  # It takes statements.

    def create(self, name, frame):
        columns = ", ".join(f'"{column}" {_SQL_TYPES[type(dtype)]}' for column, dtype in frame.schema.items())
        rows = ", ".join(f"({', '.join(map(as_sql, row))})" for row in frame.rows())
        self.run(f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {rows}")
