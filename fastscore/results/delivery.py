"""What every command does with what it has worked out: judge it, refuse it or publish it."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from fastscore.core.errors import InputError, io_failure, quoted
from fastscore.core.measures import ALL_TABLES, Catalogue
from fastscore.core.notices import Notice, refuse_unexpected
from fastscore.core.settings import Output, Setting
from fastscore.core.status import Status
from fastscore.core.validation import choice, location, switch
from fastscore.core.version import VERSION
from fastscore.results.gates import parse_gates
from fastscore.results.judging import GateJudge
from fastscore.results.parts import Part, PartStore
from fastscore.results.publish import PendingFolder
from fastscore.results.result import Result, documents
from fastscore.results.schema import FORMAT_VERSION
from fastscore.results.summary import Heading, StoredKey

Kind = TypeVar("Kind", bound=Result)
# Gives the summaries of a job's earlier runs that passed, latest first, and no more than so many.
Past = Callable[[int], Sequence[Mapping[str, object]]]


def heading(settings: dict[str, Setting], keys: list[StoredKey], warnings: Sequence[Notice]) -> Heading:
    """The start of a summary, before its gates are judged."""
    return {
        "format_version": FORMAT_VERSION,
        "fastscore_version": VERSION,
        "settings": settings,
        "keys": keys,
        "warnings": [*warnings],
        "warning_codes": [warning.code for warning in warnings],
        "gates": [],
    }


class Delivery:
    """It takes its own keywords out of the options."""

    def __init__(self, options: dict[str, object], catalogue: Catalogue, past: Past | None = None) -> None:
        self.gates, self._output = parse_gates(options.pop("gate", []), catalogue), Output.pick(options)
        self.out = location("out", options.pop("out", None))
        self._overwrite = switch("overwrite", options.pop("overwrite", False))
        undefined = choice("gate_undefined", options.pop("gate_undefined", "fail"), ("fail", "skip"))
        for name in ("quiet", "json"):
            options.pop(name, None)
        if self._output.keep != ALL_TABLES and (odd := set(self._output.keep) - set(catalogue.tables)):
            raise InputError(f"--keep names {quoted(min(odd))}, and the tables are {', '.join(catalogue.tables)}.")
        following = [gate for gate in self.gates if gate.window]
        if following and past is None:
            raise InputError(f"The gate {quoted(following[0].text)} follows a history, which only batch keeps.")
        earlier = past(max(gate.window or 0 for gate in following)) if following and past else ()
        self.judge = GateJudge(self.gates, catalogue, undefined == "skip", earlier)

    @property
    def tables(self) -> tuple[str, ...]:
        """Those to write: the ones that are kept, and the ones that gates read."""
        return (*self._output.keep, *(gate.table for gate in self.gates if gate.table))

    def run(
        self, kind: type[Kind], work: Callable[[PartStore], tuple[Heading, list[Part]]], tmp: str | None, status: Status
    ) -> Kind:
        """`work` fills a store of parts. It may judge the gates itself, where the parts are."""
        try:
            with PendingFolder(self.out, overwrite=self._overwrite, tmp=tmp) as pending:
                summary, parts = work(pending.part_store)
                status.begin("Publishing")
                store = pending.part_store
                summary["gates"] = summary["gates"] or self.judge(summary, lambda table: store.scan(parts, table))
                for warning in self.judge.warnings(summary):
                    summary["warnings"].append(warning)
                    summary["warning_codes"].append(warning.code)
                if self._output.strict:
                    refuse_unexpected(summary["warnings"], self._output.allow)
                kept = store.keep_only(parts, self._output.keep)
                folder = pending.publish(documents(summary, kept))
        except OSError as error:
            raise io_failure(error) from error
        status.finish(summary["warnings"])
        return kind(folder, summary, [part.path for part in kept], pending.lease if self.out is None else None)
