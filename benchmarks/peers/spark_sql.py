"""The row scores in plain Spark SQL.

Each row keeps a map of its few categories above the threshold, so that the join moves little. Joining the tables whole,
and working across their columns, is slower.
"""

from pathlib import Path
from typing import Any

from benchmarks.workloads.store import KEYS, Pair

P, Q = "(c.t / greatest(t_sum, 1))", "(c.r / greatest(r_sum, 1))"
OF_A_CELL = {
    "nats": " + ".join(f"if({share} > 0, {share} * ln(2 * {share} / ({P} + {Q})), 0d)" for share in (P, Q)),
    "spurious": "int(c.t = 0)",
    "moved": "int(9 * c.t div t_max != 9 * c.r div r_max)",
}
CELLS = "map_values(map_zip_with(t, r, (category, a, b) -> struct(nvl(a, 0) t, nvl(b, 0) r))) as cells"
SCORE = """
    if((t_total = 0) != (r_total = 0) or (t_sum = 0) != (r_sum = 0), 0d, 1d - least(1d,
       sqrt(greatest(nats, 0d) / (2 * ln(2))) + 0.2d * spurious + 0.1d * moved
       + if(abs(t_total - r_total) > 500, 0.25d, 0d))) as score"""


def total(terms: list[str]) -> str:
    """A balanced sum, which keeps the query's tree shallow."""
    half = len(terms) // 2
    return f"({total(terms[:half])} + {total(terms[half:])})" if half else terms[0]


def survivors(spark: Any, path: Path, side: str) -> Any:
    """Each row's total, and the map of its kept counts."""
    table = spark.read.parquet(str(path))
    names = [name for name in table.columns if name not in KEYS]
    rows = table.selectExpr(*KEYS, f"{total(names)} as {side}_total", f"array({', '.join(names)}) as counts")
    places = f"filter(sequence(0, {len(names) - 1}), i -> counts[i] > 0 and 20 * counts[i] >= {side}_total)"
    return rows.selectExpr(
        *KEYS, f"{side}_total", f"map_from_entries(transform({places}, i -> (i, counts[i]))) as {side}"
    )


def score_wide(spark: Any, pair: Pair, out: Path) -> None:
    """To a folder of Parquet."""
    rows = survivors(spark, pair.truth, "t").join(survivors(spark, pair.release, "r"), KEYS, "full").fillna(0)
    rows = rows.selectExpr(*KEYS, "t_total", "r_total", *(f"coalesce({side}, map()) as {side}" for side in "tr"))
    sums = (f"aggregate(map_values({side}), 0, (sum, n) -> sum + n) as {side}_sum" for side in "tr")
    largest = (f"nvl(array_max(map_values({side})), 1) as {side}_max" for side in "tr")
    parts = (f"aggregate(cells, 0d, (sum, c) -> sum + {term}) as {name}" for name, term in OF_A_CELL.items())
    scores = rows.selectExpr("*", *sums, *largest, CELLS).selectExpr("*", *parts).selectExpr(*KEYS, SCORE)
    scores.write.parquet(str(out), mode="overwrite")
