"""A batch as JUnit XML, which CI servers display: one test case a job."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree as ET

from fastscore.batch.outcome import JobOutcome
from fastscore.core.errors import GATE_FAILED, InputError, printable
from fastscore.results.documents import write_whole


def clear_junit(path: Path) -> None:
    """Remove the last run's file, so that a batch which is killed does not seem to have passed."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not _is_junit(path):
            raise InputError(f"{path} exists and is not a JUnit file, so it is not replaced. Choose another --junit.")
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"--junit {path} cannot be written: {error.strerror}.") from None


def _is_junit(path: Path) -> bool:
    try:
        if not path.is_file():
            return not path.exists()
        with path.open("rb") as file:
            start = file.read(4096)
        return not start or b"<testsuite" in start
    except FileNotFoundError:  # Another batch has just cleared it.
        return True


def _legal(text: str) -> str:
    """Spell out control characters and lone surrogates, which XML cannot hold even escaped."""
    return printable(text, keeps_lines=True)


def write_junit(path: Path, suite_name: str, jobs: Sequence[JobOutcome]) -> None:
    """Write a test case for each job. A failed gate is a failure, and anything worse an error.

    An unchanged job keeps its verdict.
    """
    counts = {
        "tests": str(len(jobs)),
        "failures": str(sum(job.exit_status == GATE_FAILED for job in jobs)),
        "errors": str(sum(job.exit_status > GATE_FAILED for job in jobs)),
        "time": f"{sum(job.seconds for job in jobs):.3f}",
    }
    root = ET.Element("testsuites", counts)
    suite = ET.SubElement(root, "testsuite", counts, name=_legal(suite_name), skipped="0")
    for job in jobs:
        names = {"name": _legal(job.title), "classname": _legal(f"fastscore.{suite_name}")}
        case = ET.SubElement(suite, "testcase", names, time=f"{job.seconds:.3f}")
        if job.exit_status:
            tag = "failure" if job.exit_status == GATE_FAILED else "error"
            problem = ET.SubElement(case, tag, type=job.verdict, message=_legal(job.messages[0]))
            problem.text = _legal("\n".join(job.messages))
        if job.score is not None:
            note = " (unchanged, so not scored again)" if job.skipped else ""
            ET.SubElement(case, "system-out").text = f"Score {job.score:.4f}{note}"
    ET.indent(root)
    write_whole(path, ET.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n", mode=0o644)
