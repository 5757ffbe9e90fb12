"""Warnings about how the two tables were read. None of them quotes a count from the truth."""

from collections.abc import Iterator
from typing import Any

from fastscore.core.errors import first_few, plural, quoted
from fastscore.studies.inference.levels import lookalikes

MOST_SIZE_RATIO = 1.5


def about_side(side: str, treated: dict[str, Any], incomplete: list[str]) -> Iterator[str]:
    """Warn of what was left out, mended or respelt on one side, and of the levels that only it has.

    `treated` is the side's entry in the summary's `tables`. `incomplete` lists the variables for whose missing values
    records were dropped.
    """
    if treated["dropped_records"]:
        yield (
            f"Records of the {side} with a missing value (blank, NA, N/A, NaN or null) in {first_few(incomplete)} "
            f"were left out; tables.{side}.dropped_records counts them. --missing level keeps those that have their "
            "response."
        )
    if treated["mended_lines"] and side == "release":
        yield f"In {plural(treated['mended_lines'], 'line')} of the release, the count was raised to 0 or rounded."
    elif treated["mended_lines"]:
        yield "Blank counts in the truth were read as 0; tables.truth.mended_lines counts them."
    for variable, respelt in treated["respelt"].items():
        yield (
            f"The release's levels {first_few(list(respelt))} of {quoted(variable)} were read as the truth's "
            f"{first_few(list(respelt.values()))}."
        )
    for variable, levels in treated["only_here"].items():
        yield f"Only the {side} has these levels of {quoted(variable)}, so they have no distance: {first_few(levels)}."


def about_both_sides(levels: dict[str, list[str]], records: list[int]) -> Iterator[str]:
    """Warn of levels that look alike, and of sides that differ much in size. `records` has each side's number."""
    for variable, labels in levels.items():
        if alike := list(lookalikes(labels)):
            yield f"These levels of {quoted(variable)} look alike, but were kept apart: {first_few(alike)}."
    if max(records) > MOST_SIZE_RATIO * min(records):
        truth_records, release_records = records
        fewer_or_more = "fewer" if release_records < truth_records else "more"
        yield (
            f"The release has far {fewer_or_more} records than the truth, which alone "
            "moves its p-values. Check that it is one whole release, and that --count names its counts if it has any."
        )
