"""A source as the flags describe it: with only the lines that count, and with its derived columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, did_you_mean, first_few, flag, quoted
from fastscore.core.notices import Notice
from fastscore.core.settings import Columns, Reading
from fastscore.kernels.jit import Flags
from fastscore.runtime.frames import pick
from fastscore.runtime.sharing import Shared
from fastscore.tables.derived import Derivations, Derived, by_distinct_lines
from fastscore.tables.layout import quotable_names
from fastscore.tables.selection import Selection, nothing_selected, selections_of
from fastscore.tables.source import SAMPLE_ROWS, SEARCH_BYTES, Finding, Piece, Request, Source, find_column


class PreparedSource(Source, Shared[set[str]]):
    """Each piece is filtered and extended as it is read."""

    def __init__(
        self,
        source: Source,
        tests: Sequence[tuple[Selection, Derived]],
        added: Mapping[str, Derived],
        ways: Derivations,
    ) -> None:
        self._source, self._tests, self._added, self._ways = source, tests, added, ways
        self.label, self.format, self.separator = source.label, source.format, source.separator
        self._needs = {name for own in (*added.values(), *(own for _, own in tests)) for name in own.needs}
        self.descriptive, self._unmatched = source.descriptive | self._needs, set[str]()
        self.sample = self._first_lines()

    @property
    def warnings(self) -> list[Notice]:  # type: ignore[override]
        """Its source's, and those of deriving."""
        text = (
            f"Lines of {self.label} were left out, since a lookup has no {first_few(sorted(self._unmatched))} for them."
        )
        return [*self._source.warnings, *self._ways.warnings, *[Notice("unmatched", text)] * bool(self._unmatched)]

    def learnt(self) -> set[str]:
        return self._unmatched

    def learn(self, learnt: set[str]) -> None:
        self._unmatched |= learnt

    def _first_lines(self) -> pl.DataFrame:
        whole = self._source.sample
        later = (piece.read() for piece in self._source.pieces(Request(whole.columns, SEARCH_BYTES)))
        for frame in chain([whole], later) if whole.height else ():
            if (found := self._prepared(pick(frame, whole.columns))[0]).height:
                return found.head(SAMPLE_ROWS)
        if not whole.height:
            return whole
        if self._source.is_partial:  # The lines that count may be on another machine.
            return self._extended(whole)
        if self._unmatched:
            raise self._ways.explain_no_match(min(self._unmatched), whole)
        raise nothing_selected(self.label, [selection for selection, _ in self._tests])

    def _extended(self, frame: pl.DataFrame) -> pl.DataFrame:
        added = {name: by_distinct_lines(own, frame) for name, own in self._added.items()}
        return pl.DataFrame(frame.to_dict() | added)

    def _prepared(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Flags]:
        """The lines that count, and which of the given ones they are."""
        is_kept = np.ones(frame.height, np.bool_)
        for selection, column in self._tests:
            is_stored = column.needs == (find_column(selection.column, frame.columns),)
            is_kept &= selection.keeps(column.compute(frame) if is_stored else by_distinct_lines(column, frame))
        frame = self._extended(frame if is_kept.all() else frame.filter(is_kept))
        for name, own in self._added.items():
            if own.is_looked_up and frame[name].has_nulls():
                self._unmatched.add(name)
                is_matched = frame[name].alias("").is_not_null().to_numpy()
                frame, is_kept[is_kept] = frame.filter(is_matched), is_matched
        return frame, is_kept

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        """With those that selecting and deriving need."""
        wanted = {*columns, *self._needs}
        return [name for name in self._source.sample.columns if name in wanted]

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        return self._source.in_parts(stage, self.stored_columns(columns))

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Its source's pieces, of which some may turn out empty."""
        stored = self.stored_columns(request.columns)
        for piece in self._source.pieces(replace(request, columns=stored, numbers=request.numbers - self._needs)):
            unwanted = self._needs - {*request.columns}
            yield Piece(partial(self._read, piece, unwanted), partial(self._locate, piece), piece.share)

    def _read(self, piece: Piece, unwanted: set[str]) -> pl.DataFrame:
        frame = self._prepared(piece.read())[0]
        return pick(frame, [name for name in frame.columns if name not in unwanted])

    def _locate(self, piece: Piece, row: int) -> str:
        rows = np.flatnonzero(self._prepared(piece.read())[1])
        return piece.locate(int(rows[row]) if len(rows) else 0)

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        """Lines that do not count still show how the file is written."""
        stored = [name for name in columns if name not in self._added]
        return self._source.survey(examine, stored) if stored else ()


def prepare(
    sources: Sequence[Source], columns: Columns, reading: Reading, ways: Derivations, names: Iterable[str] = ()
) -> list[Source]:
    """Each source with the selections that apply to it, and with those of `names` that it has to derive."""
    selections, prepared, names = selections_of(columns, reading), list[Source](), list(names)
    for selection in selections:
        if not any(ways.resolve(selection.column, source.sample.columns) for source in sources):
            known = [name for source in sources for name in quotable_names(source.sample.columns)]
            raise InputError(
                f"{flag('where' if selection.is_wanted else 'exclude')} names {quoted(selection.column)}, which is no "
                f"column of either table.{did_you_mean(selection.column, known)}"
            )
    for source in sources:
        present = source.sample.columns
        tests = [(selection, own) for selection in selections if (own := ways.resolve(selection.column, present))]
        added = {
            find_column(name, present) or name: own
            for name in names
            if (find_column(name, present) is None or find_column(name, list(ways.cuts)))
            and (own := ways.resolve(name, present))
        }
        prepared.append(PreparedSource(source, tests, added, ways) if tests or added else source)
    return prepared
