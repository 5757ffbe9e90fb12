"""What can be told about two tables only once they have been scored."""

from fastscore.engine import diagnose
from fastscore.engine.partial import Coverage, Totals
from fastscore.errors import plural, some
from fastscore.kernels import tally
from fastscore.tables.categories import BETWEEN_PARTS
from fastscore.tables.pair import Tables


def check_totals_make_sense(tables: Tables, totals: dict[int, Totals]) -> None:
    """Refuse a score that a mistake has made meaningless."""
    pooled = sum(totals.values(), Totals())
    sums, coverage = pooled.segment, Coverage._make(pooled.coverage)
    if coverage.truth_only_rows + coverage.release_only_rows == sums[tally.N]:
        raise diagnose.no_common_key(tables)
    for table, total, alone in zip(
        tables.sides, (tally.TRUTH_TOTAL, tally.RELEASE_TOTAL), (tally.FN, tally.FP), strict=True
    ):
        one_line_a_cell = table.layout.kind == "records" and sums[total] == sums[tally.TP] + sums[alone]
        if one_line_a_cell and (error := diagnose.forgotten_count(table)):
            raise error


def table_warnings(tables: Tables, one_sided: list[tuple[int, list[str]]]) -> list[str]:
    """`one_sided` is how many categories each side alone has, and the first few."""
    warnings = [warning for table in tables.sides for warning in table.layout.warnings]
    for table, (count, labels) in zip(tables.sides, one_sided, strict=True):
        if count:
            shown = some([label.replace(BETWEEN_PARTS, ", ") for label in labels], 8, count)
            warnings.append(f"{plural(count, 'category', 'categories')} in the {table.name} only: {shown}.")
    return warnings
