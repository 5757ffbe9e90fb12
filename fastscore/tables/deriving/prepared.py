"""A source as the flags describe it: with only the lines that count, and with its derived columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Flags, Ints
from fastscore.runtime.frames import pick
from fastscore.tables.columns.faults import BadValueError, placing
from fastscore.tables.deriving.derived import Derived, needs_of
from fastscore.tables.deriving.selection import Selection, nothing_selected
from fastscore.tables.source import SAMPLE_ROWS, SEARCH_BYTES, Finding, Locate, Piece, PieceRequest, Source, values_of


class LineFilter(NamedTuple):
    """A selection, and how one table gives the column that it tests."""

    selection: Selection
    tested: Derived


class _KeptLines(NamedTuple):
    """Those of a frame's lines that count."""

    frame: pl.DataFrame
    rows: Ints  # Where each stood in the frame as it was read.

    def filter(self, is_kept: Flags) -> "_KeptLines":
        if is_kept.all():
            return self
        return _KeptLines(self.frame.filter(is_kept), self.rows[is_kept])


class PreparedSource(Source):
    """A source whose pieces are filtered, and given the `added` columns, as they are read.

    A line that a lookup has no value for is left out.
    """

    def __init__(self, source: Source, filters: Sequence[LineFilter], added: Mapping[str, Derived]) -> None:
        self.stored = source
        self._filters = filters
        self._added = added
        tested = [line_filter.tested for line_filter in filters]
        self._needs = set(needs_of([*added.values(), *tested]))
        self._describe_like(source)
        self.descriptive |= self._needs
        self.candidates = self._selected_candidates()
        self.sample = self._first_lines()

    def _selected_candidates(self) -> pl.DataFrame:
        """Return the candidates that no selection leaves out by their names."""
        candidates = self.stored.candidates
        for selection, tested in self._filters:
            if set(tested.needs) <= set(candidates.columns):
                candidates = candidates.filter(selection.keeps(tested.values_once_each(candidates), tested.column))
        return candidates

    def _first_lines(self) -> pl.DataFrame:
        """Return the first lines that count, searching the whole source if need be. Refuse one that has none."""
        stored_sample = self.stored.sample
        if not stored_sample.height:
            return stored_sample
        with suppress(BadValueError):  # The pieces raise it again, and know on which line it is.
            lines = self._prepare(stored_sample, lambda _: self.label).frame
            if lines.height:
                return lines
        for piece in self.stored.pieces(PieceRequest(stored_sample.columns, SEARCH_BYTES)):
            lines = self._prepare(pick(piece.read(), stored_sample.columns), piece.locate).frame
            if lines.height:
                return lines.head(SAMPLE_ROWS)
        if self.stored.is_partial:  # The lines that count may be on another machine.
            return self._with_added_columns(stored_sample)
        for name, derived in self._added.items():
            if derived.lookup and derived.lookup.misses:
                raise derived.lookup.no_match(name)
        raise nothing_selected(self.label, [line_filter.selection for line_filter in self._filters])

    def _with_added_columns(self, frame: pl.DataFrame) -> pl.DataFrame:
        added = {name: derived.values_once_each(frame) for name, derived in self._added.items()}
        return pl.DataFrame(frame.to_dict() | added)

    def _prepare(self, frame: pl.DataFrame, locate: Locate) -> _KeptLines:
        """Keep the lines of a frame that count, and give them the added columns."""
        kept = _KeptLines(frame, np.arange(frame.height))

        def locate_kept(row: int) -> str:
            return locate(int(kept.rows[row]))  # A fault is among the lines that were still kept when it was met.

        with placing(locate_kept):
            for selection, tested in self._filters:
                kept = kept.filter(selection.keeps(tested.values_once_each(kept.frame), tested.column))
            kept = kept._replace(frame=self._with_added_columns(kept.frame))
        for name, derived in self._added.items():
            if derived.lookup:
                kept = kept.filter(values_of(kept.frame, name).is_not_null().to_numpy())
        return kept

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        """Return the columns that have to be read to give some, with those that selecting and deriving need."""
        return self.stored.stored_columns(self._columns_to_read(columns))

    def _columns_to_read(self, columns: Sequence[str]) -> list[str]:
        wanted = {*columns, *self._needs}
        return [name for name in self.stored.sample.columns if name in wanted]

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        return self.stored.in_parts(stage, self._columns_to_read(columns))

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield a piece for each of the stored source's. Some may turn out empty."""
        stored_request = replace(
            request, columns=self._columns_to_read(request.columns), numbers=request.numbers - self._needs
        )
        unwanted = self._needs - set(request.columns)
        for piece in self.stored.pieces(stored_request):
            yield Piece(partial(self._read, piece, unwanted), partial(self._locate, piece), piece.share)

    def _read(self, piece: Piece, unwanted: set[str]) -> pl.DataFrame:
        frame = self._prepare(piece.read(), piece.locate).frame
        return pick(frame, [name for name in frame.columns if name not in unwanted])

    def _locate(self, piece: Piece, row: int) -> str:
        stored_rows = self._prepare(piece.read(), piece.locate).rows
        return piece.locate(int(stored_rows[row]) if len(stored_rows) else 0)

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        """Survey the stored columns in all their lines: those that do not count still show how the file is written."""
        stored_names = [name for name in columns if name not in self._added]
        if not stored_names:
            return ()
        return self.stored.survey(examine, stored_names)
