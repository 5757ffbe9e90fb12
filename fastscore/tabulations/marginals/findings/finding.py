"""A finding, and the table of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import quoted
from fastscore.kernels.jit import Floats, Ints
from fastscore.tabulations.marginals.tables import TableLines


class Finding(NamedTuple):
    """One fault of one group. Its text quotes no true record, count or share."""

    group: int  # Its place in the batch.
    kind: str
    columns: str  # As in `by_marginal`. It is empty if the finding is about whole records.
    size: float  # Roughly the share of the records that it concerns.
    text: str


def percent(share: float) -> str:
    """Spell a share to two digits."""
    return (
        f"{100 * share:.0f}%"
        if share >= 0.0995
        else f"{np.format_float_positional(100 * share, 2, False, False, '-')}%"
    )


def times(factor: float) -> str:
    """Spell how many times one thing is another."""
    return f"{factor:,.0f} times" if 10 <= factor < 1e9 else f"{factor:.3g} times"


def level_name(label: str) -> str:
    """Spell a level within a sentence."""
    return quoted(label) if label else "a blank"


def counts_by_group(findings: Sequence[Finding], groups: int) -> Floats:
    """Count the findings of each group."""
    return np.bincount(np.array([finding.group for finding in findings], int), minlength=groups).astype(float)


def findings_table(findings: Sequence[Finding], groups: Ints) -> TableLines:
    """Make a line for each finding of some groups, with the largest first."""
    position_of_group = {group: position for position, group in enumerate(groups.tolist())}
    listed = [finding for finding in findings if finding.group in position_of_group]
    listed.sort(key=lambda finding: (finding.group, -round(finding.size, 9)))
    schema = {"finding": pl.String, "columns": pl.String, "text": pl.String, "size": pl.Float64}
    rows = [(finding.kind, finding.columns, finding.text, float(finding.size)) for finding in listed]
    positions = np.array([position_of_group[finding.group] for finding in listed], np.int64)
    return TableLines(pl.DataFrame(rows, schema, orient="row"), positions)
