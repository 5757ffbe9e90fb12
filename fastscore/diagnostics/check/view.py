"""What `check` found, on a terminal."""

from typing import cast

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import first_few, flag
from fastscore.diagnostics.check.checking import Findings
from fastscore.report.terminal import spaced, table_of


def findings_view(findings: Findings) -> Group:
    """What `check` found."""
    sides = [
        (side, found["format"], found["layout"] or "unknown", first_few(found["columns"], 8, found["column_count"]))
        for side, found in (("truth", findings["truth"]), ("release", findings["release"]))
    ]
    keys = [
        (
            flag(name),
            ", ".join(value) if isinstance(value, tuple) else value,
            "guessed" * (flag(name) in findings["guessed"]),
        )
        for name, value in findings["flags"].items()
    ]
    blocks: list[RenderableType] = [
        table_of(["Table", "format", "layout", "columns"], sides, labels=4),
        table_of(["Keys", "", ""], keys, labels=3),
    ]
    if findings["doubts"]:
        blocks.append(Group(*(Text.assemble(("Unsure: ", "bold yellow"), doubt) for doubt in findings["doubts"])))
    if overlap := cast(dict[str, int], findings["overlap"]):
        counts = {
            "rows in both": overlap["rows"] - overlap["truth_only_rows"] - overlap["release_only_rows"],
            "rows in the truth only": overlap["truth_only_rows"],
            "rows in the release only": overlap["release_only_rows"],
            "categories": overlap["categories"],
            "negative counts in the release": overlap["clipped_cells"],
            "blank counts": overlap["missing_cells"],
            "repeated keys": Text("yes" if findings["repeats"] else "none"),
        }
        blocks.append(table_of(["Overlap", ""], counts.items()))
    return spaced(blocks)
