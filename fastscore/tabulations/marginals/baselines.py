"""The release's figures beside what an honest release would have, as the terminal and the page list them."""

from typing import Any, NamedTuple

from fastscore.results.summary import figure_at
from fastscore.tabulations.marginals.result import MarginalsSummary

_FIELDS = {  # What each is called, and the field of its baseline.
    "nearest.median": ("Median distance to the nearest true record", "nearest.truth_median"),
    "nearest.close_share": ("Share that is very close to a true record", "nearest.truth_close_share"),
    "nearest.closer_share": ("Share nearer to the truth than to the holdout", "nearest.expected_closer_share"),
    "new_record_share": ("Share of records that are no exact copy", "holdout.new_record_share"),
    "impossible_share": ("Share of impossible records", "holdout.impossible_share"),
    "users.records_ks": ("Distance of the records per person (ks)", "holdout.users.records_ks"),
    "users.transition_tvd": ("Distance of the steps between records (tvd)", "holdout.users.transition_tvd"),
}


class Beside(NamedTuple):
    """A figure of the release, and its honest baseline if there is one."""

    name: str
    release: float
    honest: float | None


def beside_baselines(summary: MarginalsSummary) -> list[Beside]:
    """List the figures about whole records, secrets and people that a result has."""
    lines: list[tuple[str, Any, Any]] = [
        (name, figure_at(summary, field), figure_at(summary, baseline)) for field, (name, baseline) in _FIELDS.items()
    ]
    for secret, figures in (summary.get("disclosure") or {}).items():
        lines.append((f"Share whose {secret} is given away", figures["disclosed"], figures["holdout_disclosed"]))
        lines.append((f"Chance to guess {secret}", figures["cap"], figures["holdout_cap"]))
    return [Beside(*line) for line in lines if line[1] is not None]
