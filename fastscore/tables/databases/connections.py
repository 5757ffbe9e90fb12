"""A read-only connection to each product, and what its library has to be told to give every value as it is."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastscore.core.extras import from_extra
from fastscore.core.settings import Resources
from fastscore.tables.databases.addresses import Address, Product
from fastscore.tables.databases.statements import Query, Value, as_moment, quoted_name

BATCH_ROWS = 65_536
_SQLITE_TYPES = ("integer", "real", "text", "blob")  # Each can hold the values of those before it.
_SQLITE_WIDTHS = " ".join(f"WHEN '{kind}' THEN {width}" for width, kind in enumerate(_SQLITE_TYPES))
_POSTGRES_TYPES = {int: "INTEGER", str: "TEXT", dt.date: "DATE", dt.datetime: "TIMESTAMP"}


class Connection:
    """One connection, for one query. It lasts as long as its process."""

    listing = (
        "SELECT table_name FROM information_schema.tables "
        "WHERE table_schema NOT IN ('pg_catalog', 'information_schema')"
    )

    def __init__(self, address: Address, resources: Resources) -> None:
        self._values: list[Value] = []
        self._cursors: list[Any] = []  # A stream ends when its cursor goes.
        self._connection = self._connect(address, resources)

    def _connect(self, address: Address, resources: Resources) -> Any:
        raise NotImplementedError

    def run(self, select: str) -> pa.RecordBatchReader:
        """Start a query, with the values that have been bound."""
        self._cursors.append(cursor := self._connection.cursor())
        cursor.execute(select, self._values or None)
        return cursor.fetch_record_batch()

    def prepare(self, query: Query) -> tuple[str, pa.Schema]:
        """Have the database check a query. Return it as a SELECT, with its columns."""
        select = query.as_select(self._bind)
        return select, self._columns_of(select)

    def _bind(self, value: Value) -> str:
        self._values.append(value)
        return "?"

    def _columns_of(self, select: str) -> pa.Schema:
        return self.run(f"SELECT * FROM ({select}) AS q LIMIT 0").read_all().schema

    def names_as_written(self, select: str, schema: pa.Schema) -> list[str]:
        """Return a query's names for its columns, before any that repeats was told apart."""
        return list(schema.names)

    def may_quote_rows(self, error: Exception) -> bool:
        """Tell whether an error in preparing could quote a value of a table."""
        return False

    def batches(self, select: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Stream the rows of a query that has some columns."""
        yield from self._selected([_as_readable(field) for field in schema], select, schema)

    def _selected(self, expressions: Sequence[str], select: str, schema: pa.Schema) -> pa.RecordBatchReader:
        columns = (f"{value} AS {quoted_name(name)}" for value, name in zip(expressions, schema.names, strict=True))
        return self.run(f"SELECT {', '.join(columns)} FROM ({select}) AS q")


def _as_readable(field: pa.Field) -> str:
    """Return the SQL that gives a column in a type that Arrow has. An infinite date is a blank."""
    name = quoted_name(field.name)
    if getattr(field.type, "type_name", None) == "numeric":  # It comes as text, in which 0.50 would be a code.
        return f"trim_scale({name})"
    is_drivers_own = pa.types.is_binary(getattr(field.type, "storage_type", pa.null()))
    if is_drivers_own or pa.types.is_interval(field.type) or pa.types.is_time(field.type):  # A time may be 24:00.
        return f"CAST({name} AS TEXT)"
    if pa.types.is_date(field.type) or pa.types.is_timestamp(field.type):
        return f"CASE WHEN isfinite({name}) THEN {name} END"
    return name


class _Postgres(Connection):
    def _connect(self, address: Address, resources: Resources) -> Any:
        library = from_extra("adbc_driver_postgresql.dbapi", "databases", "Reading PostgreSQL")
        return library.connect(address.target)

    def run(self, select: str) -> pa.RecordBatchReader:
        """Put the values into settings of the transaction, since the driver streams no query that has parameters."""
        self._connection.rollback()
        self._cursors.append(cursor := self._connection.cursor())
        cursor.execute("SET TRANSACTION READ ONLY")
        cursor.execute("SET LOCAL client_encoding = 'UTF8'")
        for number, value in enumerate(self._values, 1):
            cursor.execute("SELECT set_config($1, $2, true)", (f"fastscore.value{number}", str(value)))
            cursor.fetchall()
        cursor.execute(select)
        return cursor.fetch_record_batch()

    def prepare(self, query: Query) -> tuple[str, pa.Schema]:
        """Bind a day as text if that fits the query, and otherwise as a date. PostgreSQL converts neither by itself."""
        with suppress(Exception):
            return super().prepare(query)
        self._values.clear()
        select = query.as_select(lambda value: self._bind(as_moment(value)))
        return select, self._columns_of(select)

    def _bind(self, value: Value) -> str:
        self._values.append(value)
        return f"CAST(current_setting('fastscore.value{len(self._values)}') AS {_POSTGRES_TYPES[type(value)]})"

    def may_quote_rows(self, error: Exception) -> bool:
        """Those are the classes of bad data, and of a function's own errors."""
        return str(getattr(error, "sqlstate", "")).startswith(("22", "P0"))

    def batches(self, select: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Ask for money as a decimal, since the driver would give it in cents. COALESCE sees through a domain."""
        names = list(map(quoted_name, schema.names))
        tests = ", ".join(f"pg_typeof(COALESCE(q.{name}, NULL)) = 'money'::regtype" for name in names)
        no_rows = f"SELECT * FROM ({select}) AS q LIMIT 0"
        are_money = self.run(f"SELECT {tests} FROM (SELECT 1) AS one LEFT JOIN ({no_rows}) AS q ON true").read_all()
        expressions = [
            f"trim_scale(CAST({name} AS NUMERIC))" if is_money[0].as_py() else _as_readable(field)
            for name, field, is_money in zip(names, schema, are_money.columns, strict=True)
        ]
        yield from self._selected(expressions, select, schema)


class _Sqlite(Connection):
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'"

    def _connect(self, address: Address, resources: Resources) -> Any:
        library = from_extra("adbc_driver_sqlite.dbapi", "databases", "Reading SQLite")
        return library.connect(f"{Path(address.target).as_uri()}?mode=ro")

    def names_as_written(self, select: str, schema: pa.Schema) -> list[str]:
        stems = [re.sub(r":\d+$", "", name) for name in schema.names]
        return [stem if stem in schema.names else name for stem, name in zip(stems, schema.names, strict=True)]

    def batches(self, select: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Each value has a type of its own here, and the driver goes by the first rows.

        So each column's widest type is found first, and a row of those types is put in front and dropped again.
        """
        names = list(map(quoted_name, schema.names))
        widths = [f"max(CASE typeof({name}) {_SQLITE_WIDTHS} ELSE 0 END)" for name in names]
        examples, casts = [], []
        for name, width in zip(names, self._selected(widths, select, schema).read_all(), strict=True):
            kind = _SQLITE_TYPES[width[0].as_py() or 0]
            examples.append(f"CAST(0 AS {kind}) AS {name}")
            casts.append(f"CAST({name} AS {kind})" if kind in ("text", "blob") else name)
        batches = self.run(f"SELECT {', '.join(examples)} UNION ALL SELECT {', '.join(casts)} FROM ({select}) AS q")
        yield batches.read_next_batch().slice(1)
        yield from batches


class _Duckdb(Connection):
    def _connect(self, address: Address, resources: Resources) -> Any:
        settings = {
            "memory_limit": f"{max(resources.memory // 2, 256_000_000)}B",
            "threads": resources.threads,
            "temp_directory": resources.tmp,
            "python_enable_replacements": False,  # Or a missing table could be taken for one of our variables.
        }
        library = from_extra("duckdb", "databases", "Reading DuckDB")
        return library.connect(address.target, read_only=True, config=settings)

    def run(self, select: str) -> pa.RecordBatchReader:
        return self._connection.sql(select, params=self._values or None).to_arrow_reader(BATCH_ROWS)

    def _bind(self, value: Value) -> str:
        return super()._bind(as_moment(value))

    def names_as_written(self, select: str, schema: pa.Schema) -> list[str]:
        described = self.run(f"DESCRIBE {select}").read_all()
        return list(described.column("column_name").to_pylist())

    def may_quote_rows(self, error: Exception) -> bool:
        """A PIVOT, or the sniffing of a file, reads rows even to find the columns."""
        return type(error).__name__ not in ("CatalogException", "ParserException", "BinderException")

    def batches(self, select: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Give instants in UTC, as PostgreSQL's driver does, and not in this machine's zone."""
        for batch in super().batches(select, schema):
            yield batch.cast(pa.schema(map(_in_utc, batch.schema)))


def _in_utc(field: pa.Field) -> pa.Field:
    has_zone = pa.types.is_timestamp(field.type) and field.type.tz
    return field.with_type(pa.timestamp(field.type.unit, "UTC")) if has_zone else field


CONNECTIONS: dict[Product, type[Connection]] = {"PostgreSQL": _Postgres, "SQLite": _Sqlite, "DuckDB": _Duckdb}
