"""The release that a sweep recommends."""

import math

from fastscore.studies import digest
from fastscore.studies.gating import Record, recommended


def choice_of(summary: Record) -> Record | None:
    """Return the line of the results that the gates choose, or None.

    Only what changes the release can be chosen. A setting of the metric does not, nor does a sensitivity that no cap
    enforces. Of those, the value that needs the largest budget counts.
    """
    is_capped = summary["settings"].get("user") is not None
    choosable = {*digest.TREATMENT, "release_threshold", *(["sensitivity"] if is_capped else [])}
    strictest: dict[tuple[object, ...], Record] = {}
    for answer in sorted(summary["smallest_epsilon"], key=lambda answer: answer["epsilon"] or math.inf):
        strictest[tuple(value for name, value in answer.items() if name in choosable)] = answer
    return recommended(summary | {"smallest_epsilon": list(strictest.values())}, "score")
