"""A study's folder: a summary, some tables and a report, published whole or not at all."""

import io
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from fastscore.core.errors import io_failure
from fastscore.core.notices import Notice
from fastscore.core.validation import location, switch
from fastscore.core.version import VERSION
from fastscore.results.publish import PendingFolder
from fastscore.results.schema import FORMAT_VERSION, SUMMARY

RUNS, REPORT = "runs.parquet", "report.html"
OUTSIDE_THE_GUARANTEE = "Choosing a mechanism or ε by looking at confidential data is outside the privacy guarantee."


@contextmanager
def study_folder(
    options: Mapping[str, object], names: Collection[str], tmp: str | None = None
) -> Iterator[PendingFolder]:
    """Provide a draft of `out`, or refuse it before any work is done. `overwrite` may remove only these `names`."""

    def strangers(folder: Path) -> list[str]:
        return [entry.name for entry in folder.iterdir() if entry.name not in (SUMMARY, ".DS_Store", *names)]

    out = location("out", options.get("out"))
    overwrite = switch("overwrite", options.get("overwrite") or False)
    try:
        with PendingFolder(out, overwrite=overwrite, tmp=tmp, strangers=strangers) as pending:
            yield pending
    except OSError as error:
        raise io_failure(error) from error


def stamped(study: str, findings: Mapping[str, object]) -> dict[str, object]:
    """Make a study's findings into its summary, exactly as its file will hold it."""
    summary = {"format_version": FORMAT_VERSION, "fastscore_version": VERSION, "study": study, **findings}
    if isinstance(warnings := findings.get("warnings"), list):  # A study's own cautions have no code.
        summary["warning_codes"] = [warning.code if isinstance(warning, Notice) else None for warning in warnings]
    return dict(json.loads(json.dumps(summary, allow_nan=False)))


def _as_bytes(content: pl.DataFrame | str | bytes) -> bytes:
    if isinstance(content, pl.DataFrame):
        buffer = io.BytesIO()
        content.write_parquet(buffer)
        return buffer.getvalue()
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def publish(
    pending: PendingFolder, summary: Mapping[str, object], files: Mapping[str, pl.DataFrame | str | bytes]
) -> None:
    """Write the files, frames as Parquet, and put the folder in place."""
    contents = {**files, SUMMARY: json.dumps(summary, indent=2) + "\n"}
    pending.publish({name: _as_bytes(content) for name, content in contents.items()})
