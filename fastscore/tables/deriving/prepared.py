"""A source as the flags describe it: with only the lines that count, and with its derived columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fastscore.kernels.jit import Flags, Ints
from fastscore.runtime.frames import pick
from fastscore.tables.columns.faults import BadValueError, placing
from fastscore.tables.deriving.derived import Derived
from fastscore.tables.deriving.selection import Selection, nothing_selected
from fastscore.tables.source import SAMPLE_ROWS, SEARCH_BYTES, Finding, Locate, Piece, Request, Source


class PreparedSource(Source):
    """Each piece is filtered and extended as it is read. A line that a lookup has no value for is left out."""

    def __init__(
        self, source: Source, tests: Sequence[tuple[Selection, Derived]], added: Mapping[str, Derived]
    ) -> None:
        self.stored, self._tests, self._added = source, tests, added
        self.label, self.format, self.separator = source.label, source.format, source.separator
        used = [*added.values(), *(tested for _, tested in tests)]
        self._needs = {name for derived in used for name in derived.needs}
        self.descriptive, self.warnings = source.descriptive | self._needs, source.warnings
        self.sample = self._first_lines()

    def _first_lines(self) -> pl.DataFrame:
        whole = self.stored.sample
        if not whole.height:
            return whole
        with suppress(BadValueError):  # The pieces know on which line it is.
            if (found := self._prepared(whole, lambda _: self.label)[0]).height:
                return found
        for piece in self.stored.pieces(Request(whole.columns, SEARCH_BYTES)):
            if (found := self._prepared(pick(piece.read(), whole.columns), piece.locate)[0]).height:
                return found.head(SAMPLE_ROWS)
        if self.stored.is_partial:  # The lines that count may be on another machine.
            return self._extended(whole)
        for name, derived in self._added.items():
            if derived.lookup and derived.lookup.misses:
                raise derived.lookup.no_match(name)
        raise nothing_selected(self.label, [selection for selection, _ in self._tests])

    def _extended(self, frame: pl.DataFrame) -> pl.DataFrame:
        added = {name: derived.of_many(frame) for name, derived in self._added.items()}
        return pl.DataFrame(frame.to_dict() | added)

    def _prepared(self, frame: pl.DataFrame, locate: Locate) -> tuple[pl.DataFrame, Ints]:
        """The lines that count, and their places among the given ones."""
        rows = np.arange(frame.height)

        def keep(is_kept: Flags) -> None:
            nonlocal frame, rows
            if not is_kept.all():
                frame, rows = frame.filter(is_kept), rows[is_kept]

        with placing(lambda row: locate(int(rows[row]))):
            for selection, tested in self._tests:
                keep(selection.keeps(tested.of_many(frame), tested.column))
            frame = self._extended(frame)
        for name, derived in self._added.items():
            if derived.lookup:
                keep(frame[name].alias("").is_not_null().to_numpy())
        return frame, rows

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        """With those that selecting and deriving need."""
        return self.stored.stored_columns(self._read_columns(columns))

    def _read_columns(self, columns: Sequence[str]) -> list[str]:
        wanted = {*columns, *self._needs}
        return [name for name in self.stored.sample.columns if name in wanted]

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        return self.stored.in_parts(stage, self._read_columns(columns))

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Its source's pieces, of which some may turn out empty."""
        needed = replace(request, columns=self._read_columns(request.columns), numbers=request.numbers - self._needs)
        unwanted = self._needs - {*request.columns}
        for piece in self.stored.pieces(needed):
            yield Piece(partial(self._read, piece, unwanted), partial(self._locate, piece), piece.share)

    def _read(self, piece: Piece, unwanted: set[str]) -> pl.DataFrame:
        frame = self._prepared(piece.read(), piece.locate)[0]
        return pick(frame, [name for name in frame.columns if name not in unwanted])

    def _locate(self, piece: Piece, row: int) -> str:
        rows = self._prepared(piece.read(), piece.locate)[1]
        return piece.locate(int(rows[row]) if len(rows) else 0)

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        """Lines that do not count still show how the file is written."""
        stored = [name for name in columns if name not in self._added]
        return self.stored.survey(examine, stored) if stored else ()
