"""The row scores in plain Spark SQL, written directly and tuned."""

from pathlib import Path
from typing import Any

from benchmarks.workloads.store import KEYS, Pair

CELLS = "map_values(map_zip_with(t, r, (category, a, b) -> struct(nvl(a, 0) t, nvl(b, 0) r))) as cells"
SCORE = """
    if((t_total = 0) != (r_total = 0) or (t_sum = 0) != (r_sum = 0), 0d, 1d - least(1d,
       sqrt(greatest(nats, 0d) / (2 * ln(2))) + 0.2d * spurious + 0.1d * moved
       + if(abs(t_total - r_total) > 500, 0.25d, 0d))) as score"""


def total(terms: list[str]) -> str:
    """A balanced sum, which keeps the query's tree shallow."""
    half = len(terms) // 2
    return f"({total(terms[:half])} + {total(terms[half:])})" if half else terms[0]


def of_a_cell(t: str, r: str) -> dict[str, str]:
    """One category's part of each of a row's sums, from its two kept counts."""
    p, q = f"({t} / greatest(t_sum, 1))", f"({r} / greatest(r_sum, 1))"
    return {
        "nats": " + ".join(f"if({n} > 0, {s} * ln(2 * {s} / ({p} + {q})), 0d)" for n, s in ((t, p), (r, q))),
        "spurious": f"int({t} = 0 and {r} > 0)",
        "moved": f"int(9 * {t} div t_max != 9 * {r} div r_max)",
    }


def by_columns(spark: Any, pair: Pair, out: Path) -> None:
    """As the Polars peer does: join the tables, and then work across their columns."""
    tables, names = [], []
    for side, path in zip("tr", pair.sides.values(), strict=True):
        table = spark.read.parquet(str(path))
        names.append(counts := [f"{side}{index}" for index in range(len(table.columns) - len(KEYS))])
        table = table.toDF(*KEYS, *counts).selectExpr("*", f"{total(counts)} as {side}_total")
        kept = (f"if(20 * {name} >= {side}_total, {name}, 0) as {name}" for name in counts)
        sums = (f"{total(counts)} as {side}_sum", f"greatest(1, {', '.join(counts)}) as {side}_max")
        tables.append(table.selectExpr(*KEYS, f"{side}_total", *kept).selectExpr("*", *sums))
    cells = [of_a_cell(t, r) for t, r in zip(*names, strict=True)]
    parts = (f"{total([cell[name] for cell in cells])} as {name}" for name in cells[0])
    rows = tables[0].join(tables[1], KEYS, "full").fillna(1, ["t_max", "r_max"]).fillna(0)
    rows.selectExpr("*", *parts).selectExpr(*KEYS, SCORE).write.parquet(str(out), mode="overwrite")


def survivors(spark: Any, path: Path, side: str) -> Any:
    """Each row's total, and the map of its kept counts."""
    table = spark.read.parquet(str(path))
    names = [name for name in table.columns if name not in KEYS]
    rows = table.selectExpr(*KEYS, f"{total(names)} as {side}_total", f"array({', '.join(names)}) as counts")
    places = f"filter(sequence(0, {len(names) - 1}), i -> counts[i] > 0 and 20 * counts[i] >= {side}_total)"
    return rows.selectExpr(
        *KEYS, f"{side}_total", f"map_from_entries(transform({places}, i -> (i, counts[i]))) as {side}"
    )


def by_survivors(spark: Any, pair: Pair, out: Path) -> None:
    """Join only each row's few categories above the threshold."""
    rows = survivors(spark, pair.truth, "t").join(survivors(spark, pair.release, "r"), KEYS, "full").fillna(0)
    rows = rows.selectExpr(*KEYS, "t_total", "r_total", *(f"coalesce({side}, map()) as {side}" for side in "tr"))
    sums = (f"aggregate(map_values({side}), 0, (sum, n) -> sum + n) as {side}_sum" for side in "tr")
    largest = (f"nvl(array_max(map_values({side})), 1) as {side}_max" for side in "tr")
    parts = (
        f"aggregate(cells, 0d, (sum, c) -> sum + {term}) as {name}" for name, term in of_a_cell("c.t", "c.r").items()
    )
    scores = rows.selectExpr("*", *sums, *largest, CELLS).selectExpr("*", *parts).selectExpr(*KEYS, SCORE)
    scores.write.parquet(str(out), mode="overwrite")
