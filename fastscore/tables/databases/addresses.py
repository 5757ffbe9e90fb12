"""Telling a database from other locations, and showing its address without its password."""

import os
import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from fastscore.core import stores
from fastscore.core.errors import InputError

Product = Literal["PostgreSQL", "SQLite", "DuckDB"]

_POSTGRES_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)  # SQLAlchemy names a driver after a plus.
_POSTGRES_REST = re.compile(
    r"(?:[^:@/?#]*(?::(?P<password>[^@/?#]*))?@)?(?P<place>[^@/?#]*(?:/[^@?#]*)?)(?:\?(?P<parameters>[^@#]*))?"
)
_FILE_SCHEME = re.compile(r"(sqlite|duckdb):///")
_SIGNATURES: dict[bytes, Product] = {rb"SQLite format 3\0": "SQLite", rb".{8}DUCK..\0\0": "DuckDB"}


class Address(NamedTuple):
    """Where a database is."""

    product: Product
    target: str  # What its library is given.
    shown: str
    secrets: tuple[str, ...] = ()

    def without_secrets(self, message: str) -> str:
        """Return a library's message as it may be shown."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            message = message.replace(secret, "***")
        return message


def address_of(location: str, side: str) -> Address | None:
    """Return the database at a location, or None if there is none."""
    if scheme := _POSTGRES_SCHEME.match(location):
        return _postgres_address(location[scheme.end() :], side)
    if scheme := _FILE_SCHEME.match(location):
        location = location[scheme.end() :]
    path = stores.local_path(location)
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            start = file.read(16)
        for signature, product in _SIGNATURES.items():
            if re.match(signature, start, re.DOTALL):
                return Address(product, os.path.abspath(path), shown=location)
    if scheme:
        raise InputError(f"The {side} was not found: there is no database at {location}.")
    return None


def _postgres_address(rest: str, side: str) -> Address:
    """Read what follows the scheme. If it is ambiguous, a part of the password could end up in any message."""
    parts = _POSTGRES_REST.fullmatch(rest)
    if not parts or re.search("%(?![0-9A-Fa-f]{2})", rest):
        raise InputError(
            f"The URL of the {side} is not clear. Write any @ / ? # or % in its password as %40 %2F %3F %23 or %25. "
            "Or leave the password out, and set PGPASSWORD."
        )
    written = [parts["password"], *re.findall(r"password=([^&]*)", parts["parameters"] or "", re.IGNORECASE)]
    secrets = {spelling for secret in written if secret for spelling in (secret, unquote(secret))}
    return Address("PostgreSQL", f"postgresql://{rest}", f"postgresql://{parts['place']}", tuple(secrets))
