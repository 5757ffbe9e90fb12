"""The segments and categories that account for the change between two results."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import polars as pl

from fastscore.diagnostics.diff.changes import Chance, Movers
from fastscore.results.gates import as_json
from fastscore.results.key_types import canonical_text
from fastscore.results.summary import Summary

ROUNDING = 1e-9  # Sums of the same fractions differ by less, whatever their order.


class SharedKey(NamedTuple):
    """A key that both results have."""

    role: str
    name: str
    stored_names: tuple[str, str]


class Joined:
    """One table of two results, side by side: keys as key0, key1…, and figures as a_score, b_score…."""

    def __init__(
        self,
        tables: Sequence[pl.LazyFrame],
        keys: Sequence[SharedKey],
        figures: Sequence[str],
        marker: str = "truth_total",
    ) -> None:
        """`marker` is a column that no line lacks."""
        self._marker = marker
        self._keys = {f"key{at}": key for at, key in enumerate(keys)}
        schemas = [table.collect_schema() for table in tables]

        def key_column(key: SharedKey, side: int) -> pl.Expr:
            column = pl.nth(schemas[side].names().index(key.stored_names[side]))
            if schemas[0][key.stored_names[0]] == schemas[1][key.stored_names[1]]:
                return column
            # One odd value makes a whole key text in one result, so differing types meet as canonical text.
            return column.map_batches(canonical_text, pl.String, is_elementwise=True)

        a, b = (
            table.select(
                *(key_column(key, side).alias(column) for column, key in self._keys.items()),
                *(pl.col(name).alias(f"{'ab'[side]}_{name}") for name in (marker, *figures)),
            )
            for side, table in enumerate(tables)
        )
        self.frame = a.join(b, on=list(self._keys), how="full", coalesce=True, nulls_equal=True)

    def columns(self, role: str) -> list[str]:
        """The keys of one role."""
        return [column for column, key in self._keys.items() if key.role == role]

    def truths_differ(self, *, in_both: bool = False) -> bool:
        """Whether any true total differs, in a group that both results have, or only `in_both` their lines."""
        a, b = (pl.col(f"{side}_truth_total") for side in "ab")
        gap = (a.fill_null(0) - b.fill_null(0)).abs()
        whole = (a.fill_null(0) % 1 == 0) & (b.fill_null(0) % 1 == 0)
        differs = gap > pl.when(whole).then(0).otherwise(ROUNDING * pl.max_horizontal(a, b))
        differs &= (a.is_not_null() & b.is_not_null()) | (not in_both)
        facts = {"differs": differs.any(), "in_a": a.is_not_null().any(), "in_b": b.is_not_null().any()}
        by = self.columns("by")
        groups = self.frame.group_by(by).agg(**facts) if by else self.frame.select(**facts)
        return not groups.filter(*facts).head(1).collect(engine="streaming").is_empty()

    def largest(self, figures: dict[str, pl.Expr], changes: Sequence[str], top: int) -> Movers:
        """The lines with the largest `changes`, and those changes summed over all the others."""
        only = {side: pl.col(f"{other}_{self._marker}").is_null() for side, other in ("ab", "ba")}
        only_in = pl.when(only["a"]).then(pl.lit("a")).when(only["b"]).then(pl.lit("b"))
        lines = self.frame.select(*self._keys, only_in=only_in, **figures)
        moved = pl.any_horizontal(pl.col("only_in").is_not_null(), *(pl.col(name).abs() > 1e-15 for name in changes))
        order = [*(-pl.col(name).abs() for name in changes), *map(pl.col, self._keys)]
        first = lines.filter(moved).sort(order).head(top).collect(engine="streaming")
        sums = lines.select(
            *(pl.col(name).sum() for name in changes),
            count=pl.len(),
            **{f"only_in_{side}": (pl.col("only_in") == side).sum() for side in "ab"},
        )
        totals = sums.collect(engine="streaming").row(0, named=True)
        rest = {name: totals.pop(name) - first[name].sum() for name in changes}
        listed = [
            {"where": {key.name: as_json(line.pop(column)) for column, key in self._keys.items()}, **line}
            for line in first.to_dicts()
        ]
        return cast(Movers, totals | {"top": listed, "rest": {"count": totals["count"] - first.height, **rest}})


def _contribution(summaries: Sequence[Summary]) -> pl.Expr:
    a, b = (
        (pl.col(f"{side}_rows") * (pl.col(f"{side}_score") - summaries[0]["score"]) / summary["rows"]).fill_null(0)
        for side, summary in zip("ab", summaries, strict=True)
    )
    return b - a


def chance(joined: Joined, summaries: Sequence[Summary]) -> Chance | None:
    """How far each segment's contribution is from its share of the change gives the change's standard error."""
    from scipy.special import stdtrit

    change = summaries[1]["score"] - summaries[0]["score"]
    residual = _contribution(summaries) - change * pl.col("b_rows").fill_null(0) / summaries[1]["rows"]
    segments = joined.frame.group_by(joined.columns("map")).agg(residual=residual.sum())
    count, squares = segments.select(pl.len(), (pl.col("residual") ** 2).sum()).collect(engine="streaming").row(0)
    if count < 2:
        return None
    reach = float(stdtrit(count - 1, 0.975)) * (squares * count / (count - 1)) ** 0.5
    could_be = abs(change) <= reach + ROUNDING
    words = "could be chance" if could_be else "is more than chance would explain"
    verdict = (
        f"The change {words}: over {count:,} map segments, its 95% interval is {change - reach:+.4f} to "
        f"{change + reach:+.4f}."
    )
    return {
        "low": change - reach,
        "high": change + reach,
        "segments": count,
        "could_be_chance": could_be,
        "verdict": verdict,
    }


def segment_movers(joined: Joined, summaries: Sequence[Summary], top: int) -> Movers:
    """Each segment's contribution. They add up to the change in score.

    Scores are taken about A's mean, so a segment that comes or goes counts by how far it lies from that
    mean, and those that stay are not blamed for the change in the number of rows.
    """
    figures = {name: pl.col(name) for name in ("a_rows", "b_rows", "a_score", "b_score")}
    return joined.largest(figures | {"contribution": _contribution(summaries)}, ["contribution"], top)


def figure_movers(joined: Joined, figure: str, top: int) -> Movers:
    """The lines in which one figure changed most."""
    a, b = (pl.col(f"{side}_{figure}") for side in "ab")
    return joined.largest({"a": a, "b": b, "change": (b - a).fill_null(0)}, ["change"], top)


def category_movers(joined: Joined, top: int) -> Movers:
    """A row's score has no part for each category, so these go by their totals' error, then by wrong cells."""
    figures = {}
    for side in "ab":
        figures[f"{side}_error"] = pl.col(f"{side}_release_total") - pl.col(f"{side}_truth_total")
    figures["error_change"] = figures["b_error"].abs().fill_null(0) - figures["a_error"].abs().fill_null(0)
    for name in ("fp", "fn"):
        a, b = (pl.col(f"{side}_{name}").cast(pl.Int64).fill_null(0) for side in "ab")
        figures[f"{name}_change"] = b - a
    return joined.largest(figures, ["error_change", "fp_change", "fn_change"], top)
