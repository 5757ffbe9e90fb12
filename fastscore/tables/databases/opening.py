"""Reading a query to its end, once. Nothing is judged of one that fails on the way."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import polars as pl
import pyarrow as pa

from fastscore.core.errors import FastscoreError, InputError, first_few, printable
from fastscore.runtime.workspace import Workspace
from fastscore.tables.databases.addresses import Address
from fastscore.tables.databases.connections import CONNECTIONS, Connection
from fastscore.tables.databases.statements import as_select
from fastscore.tables.formats.arrow import BufferedSource, hold_frames
from fastscore.tables.formats.arrow_types import to_polars
from fastscore.tables.source import SIDES, OpenOptions, check_header, sentence


def open_database(address: Address, open_options: OpenOptions, workspace: Workspace) -> BufferedSource:
    """Run a side's query, and hold its rows in the workspace."""
    side, query = open_options.side, open_options.query
    flag, label = f"--{side}-query", f"the {side} ({address.shown})"
    if side not in SIDES:
        raise InputError(f"{sentence(label)} is a database, which only a truth or a release can be. Export it.")
    # A server that is down is no fault of the input, and a scheduler may try again.
    with _before_any_row(f"{sentence(label)} cannot be opened", address, FastscoreError):
        connection = CONNECTIONS[address.product](address, workspace.resources)
    with closing(connection):
        with _before_any_row(f"In {label}, {flag} was refused", address, InputError):
            if query is None:
                tables = sorted(connection.run(connection.listing).read_all().column(0).to_pylist())
                raise InputError(
                    f"{sentence(label)} is a {address.product} database. Give {flag} a SELECT, or the name of a table. "
                    f"It has {first_few(tables) or 'none'}."
                )
            select = as_select(query, flag, connection.bind)
            schema = connection.columns_of(select)
        label = f"the {side} ({address.shown}, by {flag})"
        check_header(schema.names, label)
        source = hold_frames(_frames(connection, select, schema, label), label, workspace)
    source.format = address.product
    source.decimal = "."  # Decimals of any precision come as text.
    return source


@contextmanager
def _before_any_row(failure: str, address: Address, kind: type[FastscoreError]) -> Iterator[None]:
    """Pass on what the library says of a failure. No row has been read, so that cannot quote one."""
    try:
        yield
    except FastscoreError:
        raise
    except Exception as error:  # Each library has errors of its own.
        cause = address.without_secrets(str(error)).strip().partition("\n")[0]
        raise kind(f"{failure}: {printable(cause).rstrip('. ')}.") from None


def _frames(connection: Connection, select: str, schema: pa.Schema, label: str) -> Iterator[pl.DataFrame]:
    """Yield a query's rows or, if it has none, one empty frame."""
    is_empty = True
    try:
        for batch in connection.batches(select, schema):
            is_empty = False
            yield to_polars(batch)
    except MemoryError:
        raise
    except Exception:
        raise FastscoreError(
            f"The query of {label} failed before its end, so nothing was judged. The database's message can quote "
            "values: run the query yourself to see it."
        ) from None
    if is_empty:
        yield to_polars(schema.empty_table())
