"""A read-only connection to each product, and what its library has to be told to give every value as it is."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastscore.core.extras import from_extra
from fastscore.core.settings import Resources
from fastscore.tables.databases.addresses import Address, Product
from fastscore.tables.databases.statements import Value, quoted_name

BATCH_ROWS = 65_536
_SQLITE_TYPES = ("integer", "real", "text", "blob")  # Each can hold the values of those before it.
_SQLITE_WIDTHS = " ".join(f"WHEN '{kind}' THEN {width}" for width, kind in enumerate(_SQLITE_TYPES))
_TABLES = (
    "SELECT table_name FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema')"
)


class Connection:
    """One connection, for one query."""

    listing = _TABLES

    def __init__(self, address: Address, resources: Resources) -> None:
        self._values: list[Any] = []
        self._connection = self._connect(address, resources)
        self._to_close = ExitStack()
        self._to_close.callback(self._connection.close)

    def _connect(self, address: Address, resources: Resources) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        self._to_close.close()

    def bind(self, value: Value) -> str:
        """Keep a value for the query, and return the SQL that stands for it."""
        self._values.append(value)
        return "?"

    def run(self, select: str) -> pa.RecordBatchReader:
        """Start a query, with the values that have been bound."""
        cursor = self._to_close.enter_context(self._connection.cursor())
        cursor.execute(select, self._values or None)
        return cursor.fetch_record_batch()

    def columns_of(self, select: str) -> pa.Schema:
        """Have the database check a query, without reading a row, and return its columns."""
        return self.run(f"SELECT * FROM ({select}) AS q LIMIT 0").read_all().schema

    def batches(self, select: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Stream the rows of a query that has some columns."""
        yield from self._selected([_as_readable(field) for field in schema], select, schema)

    def _selected(self, expressions: Sequence[str], select: str, schema: pa.Schema) -> pa.RecordBatchReader:
        columns = (f"{value} AS {quoted_name(name)}" for value, name in zip(expressions, schema.names, strict=True))
        return self.run(f"SELECT {', '.join(columns)} FROM ({select}) AS q")


def _as_readable(field: pa.Field) -> str:
    """Return the SQL that gives a column in a type that Arrow has. An infinite date is a blank."""
    name = quoted_name(field.name)
    is_drivers_own = pa.types.is_binary(getattr(field.type, "storage_type", pa.null()))
    if is_drivers_own or pa.types.is_interval(field.type):
        return f"CAST({name} AS TEXT)"
    if pa.types.is_date(field.type) or pa.types.is_timestamp(field.type):
        return f"CASE WHEN isfinite({name}) THEN {name} END"
    return name


class _Postgres(Connection):
    _setting_numbers = count()

    def _connect(self, address: Address, resources: Resources) -> Any:
        connection = from_extra("adbc_driver_postgresql.dbapi", "databases", "Reading PostgreSQL").connect(
            address.target
        )
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
        return connection

    def bind(self, value: Value) -> str:
        """Bind a value to a setting of the transaction. The driver would not stream a query that has parameters."""
        setting = f"fastscore.value{next(self._setting_numbers)}"
        with self._connection.cursor() as cursor:
            cursor.execute("SELECT set_config($1, $2, true)", (setting, str(value)))
            cursor.fetchall()
        kind = {int: "INTEGER", str: "TEXT"}.get(type(value), "DATE")
        return f"CAST(current_setting('{setting}') AS {kind})"

    def batches(self, select: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Ask for money as a decimal, since the driver would give it in cents."""
        names = list(map(quoted_name, schema.names))
        tests = ", ".join(f"pg_typeof(q.{name}) = 'money'::regtype" for name in names)
        no_rows = f"SELECT * FROM ({select}) AS q LIMIT 0"
        are_money = self.run(f"SELECT {tests} FROM (SELECT 1) AS one LEFT JOIN ({no_rows}) AS q ON true").read_all()
        expressions = [
            f"CAST({name} AS NUMERIC)" if is_money[0].as_py() else _as_readable(field)
            for name, field, is_money in zip(names, schema, are_money.columns, strict=True)
        ]
        yield from self._selected(expressions, select, schema)


class _Sqlite(Connection):
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'"

    def _connect(self, address: Address, resources: Resources) -> Any:
        library = from_extra("adbc_driver_sqlite.dbapi", "databases", "Reading SQLite")
        return library.connect(f"{Path(address.target).as_uri()}?mode=ro")

    def bind(self, value: Value) -> str:
        """SQLite has no type for dates, and writes them as text."""
        return super().bind(value if isinstance(value, int) else str(value))

    def batches(self, select: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Each value has a type of its own here, and the driver goes by the first rows.

        So each column's widest type is found first, and a row of those types is put in front and dropped again.
        """
        names = list(map(quoted_name, schema.names))
        widths = [f"max(CASE typeof({name}) {_SQLITE_WIDTHS} ELSE 0 END)" for name in names]
        kinds = [_SQLITE_TYPES[width[0].as_py() or 0] for width in self._selected(widths, select, schema).read_all()]
        examples = [f"CAST(0 AS {kind}) AS {name}" for name, kind in zip(names, kinds, strict=True)]
        # A whole number needs no cast to be taken as a real one.
        casts = [
            name if kind in _SQLITE_TYPES[:2] else f"CAST({name} AS {kind})"
            for name, kind in zip(names, kinds, strict=True)
        ]
        batches = self.run(f"SELECT {', '.join(examples)} UNION ALL SELECT {', '.join(casts)} FROM ({select}) AS q")
        yield batches.read_next_batch().slice(1)
        yield from batches


class _Duckdb(Connection):
    def _connect(self, address: Address, resources: Resources) -> Any:
        settings = {
            "memory_limit": f"{max(resources.memory // 2, 256_000_000)}B",
            "threads": resources.threads,
            "python_enable_replacements": False,  # Or a missing table could be taken for one of our variables.
        }
        return from_extra("duckdb", "databases", "Reading DuckDB").connect(
            address.target, read_only=True, config=settings
        )

    def run(self, select: str) -> pa.RecordBatchReader:
        return self._connection.sql(select, params=self._values or None).to_arrow_reader(BATCH_ROWS)


CONNECTIONS: dict[Product, type[Connection]] = {"PostgreSQL": _Postgres, "SQLite": _Sqlite, "DuckDB": _Duckdb}
