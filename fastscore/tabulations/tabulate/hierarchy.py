"""Which level is summed from which. A level of prefixes or of fewer columns is summed from the next finer one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import polars as pl

from fastscore.tables.deriving.derived import Derivations, Derived

# Areas are kept together by the prefix of a coarser level only if that is likely to part them into many small sets.
MOST_DROPPED_LETTERS = 4
LEAST_PREFIX_LETTERS = 5


class Nest(NamedTuple):
    """A prefix by which the finest areas can be kept together, so that each set holds some coarser areas whole."""

    length: int
    nodes: frozenset[tuple[str, ...]]  # The columns of the nodes that those areas are of.


@dataclass
class Node:
    """Some columns that cells are summed by, and the levels that have exactly those."""

    columns: tuple[str, ...]
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Each with the columns in its own order.
    carried: tuple[str, ...] = ()  # What lookups give for those columns, which coarser levels need.
    children: list["Node"] = field(default_factory=list)

    @property
    def all_columns(self) -> tuple[str, ...]:
        """The columns that its areas come with: its own, and then the carried ones."""
        return (*self.columns, *self.carried)

    def below(self) -> Iterator["Node"]:
        """Yield this node and every coarser one, each after the one that it is summed from."""
        yield self
        for child in self.children:
            yield from child.below()


class Hierarchy:
    """The tree of some levels. Its root has the finest areas, and need not be a level itself."""

    def __init__(
        self, levels: Mapping[str, tuple[str, ...]], by_side: Sequence[Mapping[str, Derived]], derivations: Derivations
    ) -> None:
        """`by_side` says how each side gives each column."""
        self._by_side = by_side
        self._derivations = derivations
        nodes: dict[frozenset[str], Node] = {}
        for level, columns in levels.items():
            nodes.setdefault(frozenset(columns), Node(columns)).levels[level] = columns

        finest = self._finest_columns(levels)
        carried = tuple(name for name in finest if self._is_looked_up_by(name, finest))
        root_columns = tuple(name for name in finest if name not in carried)
        self.root = nodes.pop(frozenset(root_columns), Node(root_columns))
        self.root.carried = carried
        self._attach(list(nodes.values()))

    def _finest_columns(self, levels: Mapping[str, tuple[str, ...]]) -> list[str]:
        """List the levels' columns that are no prefix of another."""
        names = list(dict.fromkeys(name for columns in levels.values() for name in columns))
        finest = []
        for name in names:
            has_a_longer_one = any(self._is_prefix(name, other) for other in names if other != name)
            if not has_a_longer_one:
                finest.append(name)
        return finest

    def _attach(self, nodes: list[Node]) -> None:
        """Make each of some nodes the child of a finer one, or else of the root."""
        finer_than = {}
        for node in nodes:
            finer_than[node.columns] = [other for other in nodes if self._is_coarser(node, other)]
        for node in nodes:
            # Of several possible parents, the one that itself has most is the coarsest, and so the cheapest.
            parent = max(finer_than[node.columns], key=lambda other: len(finer_than[other.columns]), default=self.root)
            parent.children.append(node)

    def _is_prefix(self, name: str, other: str) -> bool:
        """Tell whether a column is a prefix of another on both sides."""

        def is_prefix_on(side: Mapping[str, Derived]) -> bool:
            prefix, other_prefix = side[name].prefix, side[other].prefix
            if prefix is None:
                return False
            if prefix.of == other and not side[other].is_cut:
                return True
            return other_prefix is not None and prefix.of == other_prefix.of and prefix.length < other_prefix.length

        return all(is_prefix_on(side) for side in self._by_side)

    def _is_looked_up_by(self, name: str, columns: list[str]) -> bool:
        """Tell whether both sides look a column up by the same stored columns, which are all among `columns`."""
        if len({side[name].needs for side in self._by_side}) > 1:
            return False
        for side in self._by_side:
            stored = {side[column].needs[0] for column in columns if side[column].is_stored}
            if not (side[name].lookup and stored.issuperset(side[name].needs)):
                return False
        return True

    def _follows_from(self, node: Node, other: Node) -> bool:
        """Tell whether each of a node's columns is one of another's, or a prefix of one."""
        for name in node.columns:
            if name not in other.columns and not any(self._is_prefix(name, longer) for longer in other.columns):
                return False
        return True

    def _is_coarser(self, node: Node, other: Node) -> bool:
        return self._follows_from(node, other) and not self._follows_from(other, node)

    def nest(self) -> Nest | None:
        """Return the prefix by which to keep the root's areas together, if a level has one that suits."""
        if len(self.root.columns) != 1:
            return None
        (code,) = self.root.columns
        least_length = max(self._usual_length(code) - MOST_DROPPED_LETTERS, LEAST_PREFIX_LETTERS)
        lengths = {}
        for node in self.root.below():
            if len(node.columns) == 1 and self._is_prefix(node.columns[0], code):
                prefix = self._by_side[0][node.columns[0]].prefix
                if prefix and prefix.length >= least_length:
                    lengths[node.columns] = prefix.length
        return Nest(min(lengths.values()), frozenset(lengths)) if lengths else None

    def _usual_length(self, name: str) -> float:
        """Guess how long a column's codes are, from the truth's first lines. It is infinite if they do not say."""
        derived = self._by_side[0][name]
        if derived.prefix:
            return derived.prefix.length
        if derived.is_stored and (derived.column.dtype == pl.String or derived.column.dtype.is_integer()):
            first_codes = derived.values(derived.column.source.sample).cast(pl.String)
            return cast(float | None, first_codes.str.len_chars().max()) or math.inf
        return math.inf

    def column(self, name: str, known: Mapping[str, pl.Series]) -> pl.Series:
        """Work out one of a node's columns from the `known` ones of its parent."""
        if name in known:
            return known[name]
        longer = next(other for other in known if self._is_prefix(name, other))
        prefix = self._by_side[0][name].prefix
        assert prefix
        if longer == prefix.of:
            return self._derivations.shorten(known[longer], prefix)
        return known[longer].str.head(prefix.length)
