"""What the reader must be told of how the two tables were read. None of it quotes a count from the truth."""

from collections.abc import Iterator
from typing import Any

from fastscore.core.errors import first_few, plural, quoted
from fastscore.studies.inference.levels import lookalikes

MOST_SIZE_RATIO = 1.5


def of_side(side: str, treated: dict[str, Any], incomplete: list[str]) -> Iterator[str]:
    """`incomplete` are the variables for whose missing values records were dropped."""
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


def of_both(levels: dict[str, list[str]], records: list[int]) -> Iterator[str]:
    """`records` has a number for each side."""
    for variable, own in levels.items():
        if alike := list(lookalikes(own)):
            yield f"These levels of {quoted(variable)} look alike, but were kept apart: {first_few(alike)}."
    if max(records) > MOST_SIZE_RATIO * min(records):
        yield (
            f"The release has far {'fewer' if records[1] < records[0] else 'more'} records than the truth, which alone "
            "moves its p-values. Check that it is one whole release, and that --count names its counts if it has any."
        )
