"""One side's columns of a table that holds both sides."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.validation import names
from fastscore.runtime.frames import pick
from fastscore.tables.source import Finding, Piece, PieceRequest, Source, find_column, sentence


class Renamed(Source):
    """A source that has only some of another's columns, perhaps under other names."""

    def __init__(self, stored: Source, stored_names: Mapping[str, str]) -> None:
        """`stored_names` has the other's name for each of its columns."""
        self._stored = stored
        self._stored_names = dict(stored_names)
        self._describe_like(stored)
        self.is_partial = stored.is_partial
        self.partitions = stored.partitions
        self.sample = self._renamed(stored.sample, list(stored_names))

    def _as_stored(self, columns: Iterable[str]) -> list[str]:
        return [self._stored_names[name] for name in columns]

    def _renamed(self, frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        renamed = pick(frame, self._as_stored(columns))
        renamed.columns = columns
        return renamed

    def _read(self, piece: Piece, columns: Sequence[str]) -> pl.DataFrame:
        return self._renamed(piece.read(), columns)

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        numbers = frozenset(self._as_stored(request.numbers))
        for piece in self._stored.pieces(replace(request, columns=self._as_stored(request.columns), numbers=numbers)):
            yield piece._replace(read=partial(self._read, piece, request.columns))

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        return self._stored.stored_columns(self._as_stored(columns))

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        return self._stored.in_parts(stage, self._as_stored(columns))

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        return self._stored.survey(examine, self._as_stored(columns))


def by_suffix(source: Source, suffixes: Sequence[str], side: int) -> Source:
    """Keep the columns that have a side's suffix, without it, and those that have neither side's."""
    stored_names: dict[str, str] = {}
    longest_first = sorted(suffixes, key=len, reverse=True)
    for stored_name in source.sample.columns:
        suffix = next((suffix for suffix in longest_first if stored_name.lower().endswith(suffix.lower())), "")
        if suffix and suffix != suffixes[side]:
            continue
        name = stored_name[: len(stored_name) - len(suffix)] or stored_name
        if stored_names.setdefault(name, stored_name) != stored_name:
            raise InputError(
                f"{sentence(source.label)} has both {quoted(stored_names[name])} and {quoted(stored_name)}, which "
                "--suffixes would give one name. Rename one of them."
            )
    if not any(name.lower().endswith(suffixes[side].lower()) for name in stored_names.values()):
        raise InputError(
            f"{sentence(source.label)} has no column that ends in {quoted(suffixes[side])} (--suffixes). Give the "
            "truth's suffix, and then the release's."
        )
    return Renamed(source, stored_names)


def find_count(named: str, columns: Sequence[str]) -> str | None:
    """Return the column that one text names or, if it is A,B, the first of those that is there."""
    return next(filter(None, (find_column(name, columns) for name in (named, *names(named)))), None)


def with_a_count_each(sources: list[Source], counts: Sequence[str]) -> list[Source]:
    """Give the truth the first of two columns of counts and the release the second, if each has its own."""
    if len(sources) != 2 or len(counts) != 2:
        return sources
    found = [[find_column(name, source.sample.columns) for name in counts] for source in sources]
    if not (found[0][0] and found[1][1]) or found[0][0] == found[0][1]:
        return sources
    return [
        Renamed(source, {name: name for name in source.sample.columns if name != of_other}) if of_other else source
        for source, of_other in zip(sources, (found[0][1], found[1][0]), strict=True)
    ]


def has_both_counts(source: Source, counts: Sequence[str]) -> bool:
    """Tell whether a side came from a table with a count for each side, whose lines must then be cells."""
    return len(counts) == 2 and isinstance(source, Renamed)
