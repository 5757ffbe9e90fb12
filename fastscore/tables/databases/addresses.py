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
    r"(?:[^:@/?#]*(?::(?P<password>[^@/?#]*))?@)?"
    r"(?P<place>[^@/?#]*(?:/[^@?#]*)?)"
    r"(?:\?(?P<parameters>\w+=[^@#&=]*(?:&\w+=[^@#&=]*)*))?"
)
_SIGNATURES: dict[bytes, Product] = {rb"SQLite format 3\0": "SQLite", rb".{8}DUCK..\0\0": "DuckDB"}


class Address(NamedTuple):
    """Where a database is, or may be."""

    target: str  # What its library is given: a URL, or a path.
    shown: str
    secrets: tuple[str, ...] = ()

    def product(self) -> Product | None:
        """Tell which kind of database is there, if any. For a file, that takes opening it."""
        if stores.is_url(self.target):
            return "PostgreSQL"
        with open(self.target, "rb") as file:
            start = file.read(16)
        return next((name for signature, name in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)

    def without_secrets(self, message: str) -> str:
        """Return a library's message as it may be shown."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            message = message.replace(secret, "***")
        return message


def address_of(location: str, side: str) -> Address | None:
    """Return the address of a server or a plain file, or None if no database could be at a location."""
    if scheme := _POSTGRES_SCHEME.match(location):
        return _postgres_address(location[scheme.end() :], side)
    path = stores.local_path(location)
    return Address(os.path.abspath(path), location) if os.path.isfile(path) and os.access(path, os.R_OK) else None


def needs_a_database(flag: str) -> InputError:
    """Make the error for a query of anything else."""
    return InputError(f"{flag} needs a PostgreSQL URL, or the path of a SQLite or DuckDB file that exists.")


def _postgres_address(rest: str, side: str) -> Address:
    """Read what follows the scheme. If it is ambiguous, a part of the password could end up in any message."""
    parts = _POSTGRES_REST.fullmatch(rest)
    if not parts or re.search("%(?![0-9A-Fa-f]{2})", rest):
        raise InputError(
            f"The URL of the {side} is not clear. Escape any @ / ? # & = or % in its password, as in %40 for @. "
            "Or leave the password out, and set PGPASSWORD."
        )
    written = [parts["password"], *re.findall(r"password=([^&]*)", parts["parameters"] or "", re.IGNORECASE)]
    secrets = {spelling for secret in written if secret for spelling in (secret, unquote(secret))}
    return Address(f"postgresql://{rest}", f"postgresql://{parts['place']}", tuple(secrets))
