"""The last step of every command that judges a release: refusing its result, or publishing it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fastscore.core.errors import io_failure
from fastscore.core.notices import refuse_unexpected
from fastscore.core.settings import Output
from fastscore.core.validation import location, switch
from fastscore.results.computed import Computed
from fastscore.results.kinds import ReleaseKind
from fastscore.results.publish import PendingFolder
from fastscore.results.result import Result
from fastscore.results.schema import MANIFEST, SUMMARY


class Delivery:
    """Where a result goes, and what of it is kept."""

    def __init__(self, kind: ReleaseKind, options: Mapping[str, object]) -> None:
        self._kind = kind
        self._output = Output.pick(options)
        self._out = location("out", options.get("out"))
        self._overwrite = switch("overwrite", options.get("overwrite", False))
        self.kept = self._output.kept_among(kind.catalogue.tables)

    @contextmanager
    def draft(self, tmp: str | None) -> Iterator[PendingFolder]:
        """Provide a folder to fill, which is removed unless it is published."""
        try:
            with PendingFolder(self._out, overwrite=self._overwrite, tmp=tmp) as pending:
                yield pending
        except OSError as error:
            raise io_failure(error) from error

    def publish(self, computed: Computed, pending: PendingFolder) -> Result:
        """Put the draft in place, unless `strict` refuses its warnings."""
        summary = computed.summary
        if self._output.strict:
            refuse_unexpected(summary["warnings"], self._output.allow)
        parts = sorted(pending.part_store.keep_only(computed.parts, self.kept))
        documents = {
            # By this list of the parts, `load` knows that none is missing.
            MANIFEST: json.dumps({part.path: part.size for part in parts}, indent=0).encode(),
            SUMMARY: (json.dumps(summary, indent=2, allow_nan=False) + "\n").encode(),
        }
        folder = pending.publish(documents)
        lease = pending.lease if self._out is None else None
        return self._kind.result_type()(folder, summary, [part.path for part in parts], lease)
