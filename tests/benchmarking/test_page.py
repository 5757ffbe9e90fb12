"""The stored findings, and the page that is made from them."""

import re

from benchmarks.__main__ import FINDINGS, PAGE
from benchmarks.report import findings, page
from benchmarks.report.figures import Figure, Timing, at_least, at_most
from benchmarks.report.findings import Finding
from benchmarks.report.origin import Origin

OLD, NEW = Origin("1111111", "a laptop", "Python 3.11"), Origin("2222222", "a server", "Python 3.12")


def rows(text):
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines() if line.startswith("|")]


def test_the_page_is_what_the_stored_findings_give():
    assert PAGE.read_text(encoding="utf-8") == page.render(findings.read(FINDINGS)), "run scripts/benchmark --page"


def test_findings_come_back_as_they_were_stored(tmp_path):
    stored = [
        Finding("a", "shell", Figure("1M × 174", 0.1, peer=Timing("Polars", 0.7), target=at_least(5)), OLD),
        Finding("b", "memory", Figure("views", 1.2, "GB", column="Memory"), NEW),
    ]
    findings.write(stored, tmp_path / "findings.jsonl")
    assert findings.read(tmp_path / "findings.jsonl") == stored


def test_a_run_replaces_all_of_its_own_findings_and_drops_those_of_a_deleted_benchmark():
    def found(benchmark, name, origin):
        return Finding(benchmark, "shell", Figure(name, 1), origin)

    stored = [found("rerun", "x", OLD), found("rerun", "y", OLD), found("deleted", "x", OLD), found("kept", "x", OLD)]
    latest = findings.merged(stored, [found("rerun", "z", NEW)], ["kept", "never run", "rerun"])
    assert latest == [found("kept", "x", OLD), found("rerun", "z", NEW)]


def test_each_figure_shows_its_ratio_its_verdict_and_its_run():
    peer = Timing("Polars", 6)
    text = page.render(
        [
            Finding("a", "shell", Figure("fast", 2, peer=peer, target=at_least(3)), OLD),
            Finding("b", "shell", Figure("slow", 9, peer=peer, target=at_most(1.25)), OLD),
            Finding("c", "jobs", Figure("census", 4.5, "%", target=at_most(4), column="Lock"), NEW),
            Finding("d", "jobs", Figure("census", 1.9, "x", target=at_least(1.85), column="Two"), OLD),
            Finding("e", "jobs", Figure("wide", 0.05, column="Time"), NEW),
        ]
    )
    assert "2 of 4 targets are met." in text
    assert re.findall(r"(slow|wide) .*\n\nMeasured in run (\w+)", text) == [("slow", "B")]
    for row in [
        ["fast", "2.00 s", "6.00 s, Polars", "3.00× as fast", "≥ 3×, met"],
        ["slow", "9.00 s", "6.00 s, Polars", "1.50× the time", "≤ 1.25×, **missed**"],
        ["census", "**4.5%, missed** (≤ 4%)", "1.90× (≥ 1.85×)", "", "A, B"],
        ["wide", "", "", "50 ms", "A"],
        ["A", "2222222", "a server", "Python 3.12"],
        ["B", "1111111", "a laptop", "Python 3.11"],
    ]:
        assert row in rows(text)
