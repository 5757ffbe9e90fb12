"""The sheet that a workbook opens on: the verdict in words, the ranking or the main figures, and the gates."""

from collections.abc import Iterator, Mapping
from typing import Any

from fastscore.core.errors import plural
from fastscore.diagnostics.reporting.sheets import Book, Row, Sentence, Styled, cut_note
from fastscore.report.ranking.columns import Cell
from fastscore.report.ranking.ranker import ranker_of
from fastscore.report.ranking.ranking import Ranking
from fastscore.results.gates import describe_failures
from fastscore.results.kinds import ReleaseKind, kind_of
from fastscore.results.result import Result
from fastscore.results.summary import figure_at

MOST_RANKED = 1000
FIRST_WIDTH, WIDTH, LEAST_COLUMNS = 44, 17, 5
RED, GREEN, GREY = "A3260F", "14633A", "5A6A7E"

Rows = Iterator[Row | Sentence]


def add_first_sheet(book: Book, result: Any, lines_by_sheet: Mapping[str, int]) -> None:
    """Write it, with a list of the sheets that follow."""
    kind = kind_of(result.summary)
    is_release = isinstance(kind, ReleaseKind)
    ranking = Ranking(result, MOST_RANKED) if is_release and result.summary["groups"] else None
    title, *sentences = [f"{ranking.title}.", *ranking.sentences] if ranking else kind.in_words(result)
    rows: list[Row | Sentence] = [Sentence(Styled(title, is_bold=True, size=15))]
    if is_release:
        rows.append(Sentence(_verdict(result)))
        rows += _ranked(ranking) if ranking else _main_figures(result)
        rows.append([])
    rows += map(_said, sentences)
    if is_release and result.gates:
        rows += _gates(result)
    if warnings := result.summary["warnings"]:
        rows += [[], _headings("Warnings"), *map(_said, warnings)]
    rows += [[], _headings("Sheet", "Lines"), *([name, _number(lines)] for name, lines in lines_by_sheet.items())]
    rows += [_said(note, RED) for name, lines in lines_by_sheet.items() if (note := cut_note(name, lines))]
    rows += [[], _said(f"Made by fastscore {kind.command}. This workbook is confidential: it reveals the truth.", GREY)]
    columns = max(LEAST_COLUMNS, *map(len, rows))
    book.add_text("overview", [FIRST_WIDTH, *[WIDTH] * (columns - 1)], rows)


def _said(text: str, colour: str | None = None) -> Sentence:
    return Sentence(Styled(text, colour=colour))


def _headings(*names: str) -> Row:
    return [Styled(name, is_bold=True) for name in names]


def _number(value: float | None, colour: str | None = None) -> Styled:
    is_whole = value is None or isinstance(value, int) or abs(value) >= 10_000
    return Styled(value, colour=colour, number_format="#,##0" if is_whole else "#,##0.0000")


def _verdict(result: Result) -> Styled:
    failed = sum(not gate["passed"] for gate in result.gates)
    if not result.gates:
        return Styled("No gate was set, so nothing passes or fails.", colour=GREY)
    if not failed:
        return Styled("Passed every gate.", is_bold=True, colour=GREEN)
    extent = ", in at least one release" if result.summary["groups"] else ""
    return Styled(f"FAILED {failed:,} of {plural(len(result.gates), 'gate')}{extent}.", is_bold=True, colour=RED)


def _main_figures(result: Result) -> Rows:
    ranker = ranker_of(result)
    yield []
    yield _headings("Figure", "Value")
    for field in [*ranker.deciding_fields(), *ranker.further_fields()]:
        if (figure := figure_at(result.summary, field)) is not None:
            yield [Styled(ranker.title_of(field)), _number(figure)]


def _ranked(ranking: Ranking) -> Rows:
    columns = ranking.columns
    has_notes = any(cell.note for cell in columns[-1].cells)
    headings = [column.heading for column in columns] + (["Where"] if has_notes else [])
    yield []
    yield _headings("Release", "Place", "Verdict", *headings)
    for line, standing in enumerate(ranking.standings):
        verdict = Styled(standing.verdict or None, colour=GREEN if standing.verdict == "passed" else RED)
        cells = [column.cells[line] for column in columns]
        notes = [Styled(cells[-1].note or None)] if has_notes else []
        yield [Styled(standing.name), _number(standing.place), verdict, *map(_ranked_cell, cells), *notes]


def _ranked_cell(cell: Cell) -> Styled:
    if cell.is_signed_share:
        return Styled(cell.value, number_format="+0.00%;-0.00%;0.00%")
    return _number(cell.value, RED if cell.has_failed else None)


def _gates(result: Result) -> Rows:
    yield []
    yield _headings("Gate", "Verdict", "Checked", "Failed")
    for gate in result.gates:
        verdict = Styled("passed", colour=GREEN) if gate["passed"] else Styled("FAILED", is_bold=True, colour=RED)
        yield [Styled(gate["gate"]), verdict, _number(gate["checked"]), _number(gate["failed"])]
    for failure in describe_failures(result.summary, shows_truth=True):
        yield _said(failure, RED)
