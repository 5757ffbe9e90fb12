"""Which level is summed from which. A level of prefixes or of fewer columns is summed from the next finer one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from fastscore.tables.deriving.derived import Derivations, Derived

Ways = Sequence[Mapping[str, Derived]]  # For each side, by column.


@dataclass
class Node:
    """Some columns that cells are summed by, and the levels that have exactly those."""

    columns: tuple[str, ...]
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    carried: tuple[str, ...] = ()  # What lookups give for those columns, which coarser levels need.
    children: list["Node"] = field(default_factory=list)

    def below(self) -> Iterator["Node"]:
        """Itself, and then every coarser one, each after the one that it is summed from."""
        yield self
        for child in self.children:
            yield from child.below()


class Hierarchy:
    """The tree of some levels."""

    def __init__(self, levels: Mapping[str, tuple[str, ...]], ways: Ways, derivations: Derivations) -> None:
        self._derivations = derivations
        self._ways, nodes = ways, dict[frozenset[str], Node]()
        for name, columns in levels.items():
            nodes.setdefault(frozenset(columns), Node(columns)).levels[name] = columns
        every = list(dict.fromkeys(column for columns in levels.values() for column in columns))
        finest = [name for name in every if not any(other != name and self._starts(name, other) for other in every)]
        carried = [name for name in finest if self._is_looked_up_by(name, finest)]
        own = tuple(name for name in finest if name not in carried)
        self.root = nodes.pop(frozenset(own), Node(own))
        self.root.carried = tuple(carried)
        # Where a node has several parents, the one that itself has most is the coarsest, and so the cheapest.
        finer = {
            key: [other for other in nodes.values() if self._is_coarser(node, other)] for key, node in nodes.items()
        }
        for key, node in nodes.items():
            parent = max(finer[key], key=lambda other: len(finer[frozenset(other.columns)]), default=self.root)
            parent.children.append(node)

    def _starts(self, name: str, other: str) -> bool:
        """Whether on both sides a column is a prefix of another."""

        def on_one_side(ways: Mapping[str, Derived]) -> bool:
            short, long = ways[name].prefix, ways[other].prefix
            is_of_it = short is not None and short.of == other and not ways[other].is_cut
            return is_of_it or (
                short is not None and long is not None and short.of == long.of and short.length < long.length
            )

        return all(map(on_one_side, self._ways))

    def _is_looked_up_by(self, name: str, columns: list[str]) -> bool:
        """Whether both sides look a column up by nothing but stored ones among `columns`."""
        stored = [{ways[name].needs[0] for name in columns if ways[name].is_stored} for ways in self._ways]
        is_alike = len({ways[name].needs for ways in self._ways}) == 1
        pairs = zip(self._ways, stored, strict=True)
        return is_alike and all(ways[name].lookup and set(ways[name].needs) <= own for ways, own in pairs)

    def _follows(self, node: Node, other: Node) -> bool:
        return all(any(name == own or self._starts(name, own) for own in other.columns) for name in node.columns)

    def _is_coarser(self, node: Node, other: Node) -> bool:
        return self._follows(node, other) and not self._follows(other, node)

    def column(self, name: str, known: Mapping[str, pl.Series]) -> pl.Series:
        """One of a node's columns, from those of its parent."""
        if name in known:
            return known[name]
        longer, prefix = next(other for other in known if self._starts(name, other)), self._ways[0][name].prefix
        assert prefix
        if longer == prefix.of:
            return self._derivations.shorten(known[longer], prefix)
        return known[longer].str.head(prefix.length)
