"""What `check` found, on a terminal."""

from typing import cast

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fastscore.core.errors import first_few, flag
from fastscore.core.wording import in_keywords
from fastscore.diagnostics.check.checking import Findings
from fastscore.report.terminal import plain, spaced, table_of


def findings_view(findings: Findings) -> Group:
    """Lay out the two tables, the flags, the doubts about them and the overlap."""
    blocks: list[RenderableType] = [_tables_view(findings), _flags_view(findings)]
    if findings["doubts"]:
        blocks.append(Group(*(Text.assemble(("Unsure: ", "bold yellow"), doubt) for doubt in findings["doubts"])))
    if findings["overlap"]:
        blocks.append(_overlap_view(findings))
    return spaced(blocks)


def findings_with_commands(findings: Findings) -> Group:
    """Lay out the findings for a notebook, with what a terminal prints after them."""
    commands = (findings["marginals_command"], findings["values_command"], findings["command"])
    blocks = [findings_view(findings), Group(*(plain(command) for command in commands if command))]
    if findings["problem"]:
        blocks.append(Group(plain(f"Error: {in_keywords(findings['problem'])}", "red")))
    return spaced(blocks)


def _tables_view(findings: Findings) -> Table:
    rows = [
        (side, table["format"], table["layout"] or "unknown", first_few(table["columns"], 8, table["column_count"]))
        for side, table in (("truth", findings["truth"]), ("release", findings["release"]))
    ]
    return table_of(["Table", "format", "layout", "columns"], rows, labels=4)


def _flags_view(findings: Findings) -> Table:
    rows = []
    for name, value in findings["flags"].items():
        shown = ", ".join(value) if isinstance(value, tuple) else value
        origin = "guessed" if flag(name) in findings["guessed"] else ""
        rows.append((flag(name), shown, origin))
    return table_of(["Keys", "", ""], rows, labels=3)


def _overlap_view(findings: Findings) -> Table:
    overlap = cast(dict[str, int], findings["overlap"])
    counts = {
        "rows in both": overlap["rows"] - overlap["truth_only_rows"] - overlap["release_only_rows"],
        "rows in the truth only": overlap["truth_only_rows"],
        "rows in the release only": overlap["release_only_rows"],
        "categories": overlap["categories"],
        "negative counts in the release": overlap["clipped_cells"],
        "blank counts": overlap["missing_cells"],
        "repeated keys": Text("yes" if findings["repeats"] else "none"),
    }
    return table_of(["Overlap", ""], counts.items())
