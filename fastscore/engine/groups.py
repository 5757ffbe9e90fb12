"""The releases that `by` splits a table into."""

import polars as pl

from fastscore.errors import InputError, quoted
from fastscore.frames import number_rows, pick, take
from fastscore.results.key_types import fits_of, stored
from fastscore.tables.table import Key


def describe(keys: list[Key], values: dict[str, object]) -> str:
    """Such as "area='east', month='2'"."""
    return ", ".join(f"{key.name}={quoted(values[key.column])}" for key in keys if key.column in values)


def as_stored(keys: pl.DataFrame) -> pl.DataFrame:
    """All the values of some keys, in the types that fit them."""
    return pl.DataFrame([stored(column, fits_of(column).dtype) for column in keys]) if keys.width else keys


def settle_groups(in_truth: pl.DataFrame, in_release: pl.DataFrame, keys: list[Key]) -> pl.DataFrame:
    """Every group, in order, from each table's distinct `by` keys. The truth may have only some of the columns."""
    groups = in_release
    if shared := in_truth.columns:
        unknown = in_release.join(in_truth, on=shared, how="anti", nulls_equal=True)
        if unknown.height:
            group = describe(keys, unknown.sort(unknown.columns).row(0, named=True))
            raise InputError(f"The release has the group {group} (--by), and the truth does not. Mend or remove it.")
        vanished = in_truth.join(in_release, on=shared, how="anti", nulls_equal=True)
        if len(shared) < in_release.width:
            vanished = vanished.join(in_release.drop(shared).unique(), how="cross")
        groups = pl.concat([in_release, pick(vanished, in_release.columns)])
    return groups.sort(as_stored(groups).get_columns())


def split_by_group(frame: pl.DataFrame | None, groups: pl.DataFrame) -> list[pl.DataFrame | None]:
    """Each group's rows of a frame. Rows without some `by` column serve every value of it."""
    by = [] if frame is None else [column for column in groups.columns if column in frame.columns]
    if frame is None or not by:
        return [frame] * groups.height
    ids, _ = number_rows(pl.concat([pick(groups, by), pick(frame, by)]))
    wanted, found = ids[: groups.height], ids[groups.height :]
    order = found.argsort(kind="stable")
    in_order, starts, ends = (
        take(frame, order),
        *(found[order].searchsorted(wanted, side) for side in ("left", "right")),
    )
    return [
        in_order.slice(start, end - start) if end > start else None for start, end in zip(starts, ends, strict=True)
    ]
