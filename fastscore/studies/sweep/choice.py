"""The release that a sweep recommends."""

import math

from fastscore.studies import digest
from fastscore.studies.gating import Record, recommended


def choice_of(summary: Record) -> Record | None:
    """Return the line of the results that the gates choose, or None.

    A setting of the metric changes no release, so it is not chosen: the one that needs the largest budget counts.
    """
    choosable = {*digest.TREATMENT, "release_threshold", "sensitivity"}
    strictest: dict[tuple[object, ...], Record] = {}
    for answer in sorted(summary["smallest_epsilon"], key=lambda answer: answer["epsilon"] or math.inf):
        strictest[tuple(value for name, value in answer.items() if name in choosable)] = answer
    return recommended(summary | {"smallest_epsilon": list(strictest.values())}, "score")
