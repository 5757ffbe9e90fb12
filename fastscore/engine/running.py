"""One run of any command that judges a release: compute its result, judge the gates, and publish."""

from collections.abc import Mapping
from functools import partial

from fastscore.core.config import with_config
from fastscore.core.keywords import TableLike
from fastscore.core.status import Status
from fastscore.core.validation import reject_unknown
from fastscore.engine.placement import Placement, Site
from fastscore.results.computed import Computed
from fastscore.results.delivery import Delivery
from fastscore.results.judging import GateJudge, Past
from fastscore.results.kinds import ReleaseKind
from fastscore.results.result import Result


def run(
    kind: ReleaseKind,
    truth: TableLike,
    release: TableLike,
    options: Mapping[str, object],
    status: Status,
    past: Past | None = None,
) -> Result:
    """Run a command. Another thread may watch its `status`, and its gates may follow the history in `past`."""
    reject_unknown(options, kind.keywords)
    options = with_config(options, kind.keywords)
    judge = GateJudge.pick(kind, options, past)
    delivery = Delivery(kind, options)
    placement = Placement([truth, release], options)
    written = (*delivery.kept, *judge.tables)  # Those that only gates read are removed before the folder is published.
    compute = kind.prepare(options | {"keep": written}, judge.gates)

    def work(site: Site) -> Computed:
        computed = compute([truth, release], site, status)
        give_verdicts = partial(judge, computed.summary, partial(site.store.scan, computed.parts))
        computed.summary["gates"] = site.pool.apart(give_verdicts) if judge.tables else give_verdicts()
        return computed

    with delivery.draft(placement.resources.tmp) as pending:
        computed = placement.run(work, pending.part_store, status)
        status.begin("Publishing")
        for warning in judge.warnings(computed.summary):
            computed.summary["warnings"].append(warning)
            computed.summary["warning_codes"].append(warning.code)
        result = delivery.publish(computed, pending)
    status.finish(result.summary["warnings"])
    return result
