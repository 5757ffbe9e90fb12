"""The performance page, which is `page.md` with the findings' tables in it."""

from itertools import count, product
from pathlib import Path
from string import Template, ascii_uppercase

from benchmarks.report.findings import Finding
from benchmarks.report.origin import Origin
from benchmarks.report.tables import markdown, table, verdict

TEMPLATE = Template((Path(__file__).parents[1] / "page.md").read_text(encoding="utf-8"))
TABLES = [name for name in TEMPLATE.get_identifiers() if name not in {"verdict", "runs"}]


def _letters(findings: list[Finding]) -> dict[Origin, str]:
    """Name the runs A, B and so on, in the order in which the page first shows them."""
    in_order = sorted(findings, key=lambda finding: TABLES.index(finding.table))
    names = ("".join(name) for length in count(1) for name in product(ascii_uppercase, repeat=length))
    return dict(zip(dict.fromkeys(finding.origin for finding in in_order), names, strict=False))


def tables(findings: list[Finding]) -> dict[str, str]:
    """Lay out every table of the page, by its name."""
    letters = _letters(findings)
    return {name: table([finding for finding in findings if finding.table == name], letters) for name in TABLES}


def render(findings: list[Finding]) -> str:
    """Return the page's text."""
    runs = [
        {"Run": letter, "Commit": origin.commit, "Machine": origin.machine, "Software": origin.software}
        for origin, letter in _letters(findings).items()
    ]
    return TEMPLATE.substitute(tables(findings), verdict=verdict(findings), runs=markdown(runs) if runs else "")
