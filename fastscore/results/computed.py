"""What a command has worked out, before anything is judged or published."""

from collections.abc import Sequence
from typing import NamedTuple

from fastscore.core.notices import Notice
from fastscore.core.settings import Setting
from fastscore.core.version import VERSION
from fastscore.results.parts import Part
from fastscore.results.schema import FORMAT_VERSION
from fastscore.results.summary import Heading, StoredKey


class Computed(NamedTuple):
    """A summary, and the parts of the tables that have been written to a store."""

    summary: Heading
    parts: list[Part]


def heading(settings: dict[str, Setting], keys: list[StoredKey], warnings: Sequence[Notice]) -> Heading:
    """Start a summary, whose gates are still to be judged."""
    return {
        "format_version": FORMAT_VERSION,
        "fastscore_version": VERSION,
        "settings": settings,
        "keys": keys,
        "warnings": [*warnings],
        "warning_codes": [warning.code for warning in warnings],
        "gates": [],
    }
