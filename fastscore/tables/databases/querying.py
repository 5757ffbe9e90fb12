"""The process that runs a query. It reads a pickled `Request`, and writes pickled answers.

They are the product's name, the names of the columns, some batches of rows and then None. An error of ours may come in
place of any of them.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from fastscore.core.errors import FastscoreError, InputError, first_few, printable
from fastscore.core.settings import Resources
from fastscore.tables.databases.addresses import Address, needs_a_database
from fastscore.tables.databases.connections import CONNECTIONS, Connection
from fastscore.tables.databases.statements import Query

UNSHOWN = "The database's message can quote values: run the query yourself to see it."


class Request(NamedTuple):
    """What is to be read."""

    address: Address
    query: str | None
    flag: str
    label: str
    resources: Resources

    def said_by(self, error: Exception) -> str:
        """Return the first line of a library's error, as it may be shown."""
        return printable(self.address.without_secrets(str(error)).strip().partition("\n")[0]).rstrip(". ") + "."

    def cut_short(self) -> FastscoreError:
        """Make the error for a query that has failed on the way."""
        return FastscoreError(f"The query of {self.label} failed before its end, so nothing was judged. {UNSHOWN}")


def _answers(request: Request) -> Iterator[object]:
    product = request.address.product()
    if product is None:
        raise needs_a_database(request.flag)
    yield product
    try:
        connection = CONNECTIONS[product](request.address, request.resources)
    except FastscoreError:
        raise
    except Exception as error:  # A server that is down is no fault of the input, and a scheduler may try again.
        raise FastscoreError(f"The database of {request.label} cannot be opened: {request.said_by(error)}") from None
    select, schema, names = _prepared(connection, request)
    yield names
    is_empty = True
    for batch in connection.batches(select, schema):
        batch.validate(full=True)  # SQLite's text may be any bytes.
        is_empty = False
        yield batch
    if is_empty:
        yield schema.empty_table()
    yield None


def _prepared(connection: Connection, request: Request) -> tuple[str, pa.Schema, list[str]]:
    if request.query is None:
        tables = sorted(connection.run(connection.listing).read_all().column(0).to_pylist())
        raise InputError(
            f"For the database of {request.label}, give {request.flag} a SELECT or the name of a table. "
            f"It has {first_few(tables) or 'none'}."
        )
    try:
        select, schema = connection.prepare(Query(request.query, request.flag))
        return select, schema, connection.names_as_written(select, schema)
    except FastscoreError:
        raise
    except Exception as error:  # Each library has errors of its own.
        cause = UNSHOWN if connection.may_quote_rows(error) else request.said_by(error)
        raise InputError(f"In {request.label}, {request.flag} was refused. {cause}") from None


def _serve() -> None:
    request: Request = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # A library may print, as DuckDB does a progress bar.
        try:
            for answer in _answers(request):
                pickle.dump(answer, answers)
        except FastscoreError as error:
            pickle.dump(error, answers)


if __name__ == "__main__":
    _serve()
