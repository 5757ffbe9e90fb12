"""The lines of a table that account for the change between two results."""

from collections.abc import Sequence
from typing import cast

import polars as pl

from fastscore.diagnostics.diff.changes import Chance, Movers
from fastscore.diagnostics.diff.keys import Pair, SharedKey
from fastscore.results.chance import ROUNDING, paired_interval
from fastscore.results.key_types import canonical_text
from fastscore.results.kinds import Figures
from fastscore.results.summary import as_json


class Joined:
    """One table of two results, side by side. Its keys are key0, key1 and so on, and its figures a_score, b_score…."""

    def __init__(self, tables: Pair[pl.LazyFrame], keys: Sequence[SharedKey]) -> None:
        self._keys = {f"key{number}": key for number, key in enumerate(keys)}
        self._schemas = Pair(tables.a.collect_schema(), tables.b.collect_schema())
        a, b = (table.select(self._renamed_columns(side)) for side, table in enumerate(tables))
        self.frame = a.join(b, on=list(self._keys), how="full", coalesce=True, nulls_equal=True)

    def _renamed_columns(self, side: int) -> list[pl.Expr]:
        """Take columns by position, since Polars would read a key named `^a.*$` as a pattern."""
        prefix = "ab"[side]
        positions = {name: position for position, name in enumerate(self._schemas[side])}
        columns = [pl.lit(True).alias(f"in_{prefix}")]
        for column, key in self._keys.items():
            values = pl.nth(positions.pop(key.stored_names[side]))
            if self._schemas.a[key.stored_names.a] != self._schemas.b[key.stored_names.b]:
                # One odd value makes a whole key text in one result, so differing types meet as canonical text.
                values = values.map_batches(canonical_text, pl.String, is_elementwise=True)
            columns.append(values.alias(column))
        return columns + [pl.nth(position).alias(f"{prefix}_{name}") for name, position in positions.items()]

    def columns(self, role: str) -> list[str]:
        """Return the columns of the keys of one role."""
        return [column for column, key in self._keys.items() if key.role == role]

    def truths_differ(self, *, only_shared_lines: bool) -> bool:
        """Tell whether any true total differs, in a group that both results have."""
        a, b = pl.col("a_truth_total").fill_null(0), pl.col("b_truth_total").fill_null(0)
        are_whole = (a % 1 == 0) & (b % 1 == 0)
        differs = (a - b).abs() > pl.when(are_whole).then(0).otherwise(ROUNDING * pl.max_horizontal(a, b))
        if only_shared_lines:
            differs &= pl.col("in_a") & pl.col("in_b")
        facts = {"differs": differs.any(), "in_a": pl.col("in_a").any(), "in_b": pl.col("in_b").any()}
        by = self.columns("by")
        groups = self.frame.group_by(by).agg(**facts) if by else self.frame.select(**facts)
        return not groups.filter(*facts).head(1).collect(engine="streaming").is_empty()

    def largest(self, figures: dict[str, pl.Expr], changes: Sequence[str], top: int) -> Movers:
        """List the lines with the largest `changes`, and sum those changes over all the others."""
        only_in = pl.when(pl.col("in_b").is_null()).then(pl.lit("a")).when(pl.col("in_a").is_null()).then(pl.lit("b"))
        lines = self.frame.select(*self._keys, only_in=only_in, **figures)
        has_moved = [pl.col(name).abs() > 1e-15 for name in changes]
        largest_first = [-pl.col(name).abs() for name in changes]
        moved = lines.filter(pl.any_horizontal(pl.col("only_in").is_not_null(), *has_moved))
        listed = moved.sort(*largest_first, *self._keys).head(top).collect(engine="streaming")
        sums = lines.select(
            pl.col(changes).sum(),
            count=pl.len(),
            only_in_a=(pl.col("only_in") == "a").sum(),
            only_in_b=(pl.col("only_in") == "b").sum(),
        )
        totals = sums.collect(engine="streaming").row(0, named=True)
        rest = {"count": totals["count"] - listed.height}
        for name in changes:
            rest[name] = totals.pop(name) - listed[name].sum()
        top_lines = []
        for line in listed.to_dicts():
            where = {key.name: as_json(line.pop(column)) for column, key in self._keys.items()}
            top_lines.append({"where": where, **line})
        return cast(Movers, totals | {"top": top_lines, "rest": rest})


def movers_of(joined: Joined, figure: str, summaries: Pair[Figures], top: int) -> Movers:
    """List the `top` lines by the change in a figure, as a table's `Movement` names it."""
    if figure == "contribution":
        figures = {name: pl.col(name) for name in ("a_rows", "b_rows", "a_score", "b_score")}
        return joined.largest(figures | {"contribution": _contribution(summaries)}, ["contribution"], top)
    if figure == "error":
        return joined.largest(_errors(), ["error_change", "fp_change", "fn_change"], top)
    a, b = pl.col(f"a_{figure}"), pl.col(f"b_{figure}")
    return joined.largest({"a": a, "b": b, "change": (b - a).fill_null(0)}, ["change"], top)


def _contribution(summaries: Pair[Figures]) -> pl.Expr:
    """Work out each segment's part in the change of score. The parts add up to that change.

    Scores are taken about A's mean, so a segment that comes or goes counts by how far it lies from that
    mean, and those that stay are not blamed for the change in the number of rows.
    """
    mean_of_a: float = summaries.a["score"]

    def part_in(side: str, rows: int) -> pl.Expr:
        return (pl.col(f"{side}_rows") * (pl.col(f"{side}_score") - mean_of_a) / rows).fill_null(0)

    return part_in("b", summaries.b["rows"]) - part_in("a", summaries.a["rows"])


def _errors() -> dict[str, pl.Expr]:
    """Work out the error of each category's total, and its wrong cells. A row's score has no part for a category."""
    figures = {f"{side}_error": pl.col(f"{side}_release_total") - pl.col(f"{side}_truth_total") for side in "ab"}
    figures["error_change"] = figures["b_error"].abs().fill_null(0) - figures["a_error"].abs().fill_null(0)
    for name in ("fp", "fn"):
        a, b = (pl.col(f"{side}_{name}").cast(pl.Int64).fill_null(0) for side in "ab")
        figures[f"{name}_change"] = b - a
    return figures


def chance(joined: Joined) -> Chance | None:
    """Find the 95% interval of the change in score, with the map segments as pairs."""
    interval = paired_interval(joined.frame, joined.columns("map"))
    if interval is None:
        return None
    low, high = interval.change - interval.reach, interval.change + interval.reach
    return {
        "low": low,
        "high": high,
        "segments": interval.units,
        "could_be_chance": interval.could_be_chance,
        "verdict": (
            f"The change {interval.in_words}: over {interval.units:,} map segments, its 95% interval is "
            f"{low:+z.4f} to {high:+z.4f}."
        ),
    }
