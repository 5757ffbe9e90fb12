"""The row scores in plain Spark SQL, in two ways."""

from pathlib import Path
from typing import Any

from benchmarks.workloads.store import KEYS, Pair

SCORE = """
    if((t_total = 0) != (r_total = 0) or (t_sum = 0) != (r_sum = 0), 0d, 1d - least(1d,
       sqrt(greatest(nats, 0d) / (2 * ln(2))) + 0.2d * spurious + 0.1d * moved
       + if(abs(t_total - r_total) > 500, 0.25d, 0d))) as score"""


def total(terms: list[str]) -> str:
    """A balanced sum: a chain of 174 overflows the optimiser's stack."""
    half = len(terms) // 2
    return f"({total(terms[:half])} + {total(terms[half:])})" if half else terms[0]


def of_category(t: str, r: str) -> dict[str, str]:
    """One category's part of each of a row's sums."""
    p, q = f"({t} / greatest(t_sum, 1))", f"({r} / greatest(r_sum, 1))"
    return {
        "nats": f"(if({t} > 0, {p} * ln(2 * {p} / ({p} + {q})), 0d) + if({r} > 0, {q} * ln(2 * {q} / ({p} + {q})), 0d))",
        "spurious": f"int({t} = 0 and {r} > 0)",
        "moved": f"int(9 * {t} div t_max != 9 * {r} div r_max)",
    }


def _sides(spark: Any, pair: Pair) -> list[tuple[str, Any, list[str]]]:
    """Each side's letter, its table with its totals, and the names of its counts."""
    found = []
    for side, path in zip("tr", pair.sides.values(), strict=True):
        table = spark.read.parquet(str(path))
        counts = [f"{side}{index}" for index in range(len(table.columns) - len(KEYS))]
        found.append((side, table.toDF(*KEYS, *counts).selectExpr("*", f"{total(counts)} as {side}_total"), counts))
    return found


def by_columns(spark: Any, pair: Pair, out: Path) -> None:
    """Join the tables, then work across the columns."""
    tables, names = [], []
    for side, table, counts in _sides(spark, pair):
        kept = (f"if(20 * {name} >= {side}_total, {name}, 0) as {name}" for name in counts)
        sums = (f"{total(counts)} as {side}_sum", f"greatest(1, {', '.join(counts)}) as {side}_max")
        tables.append(table.selectExpr(*KEYS, f"{side}_total", *kept).selectExpr("*", *sums))
        names.append(counts)
    parts = [of_category(t, r) for t, r in zip(*names, strict=True)]
    sums = (f"{total([part[name] for part in parts])} as {name}" for name in parts[0])
    rows = tables[0].join(tables[1], KEYS, "full").fillna(1, ["t_max", "r_max"]).fillna(0).selectExpr("*", *sums)
    rows.selectExpr(*KEYS, SCORE).write.parquet(str(out), mode="overwrite")


def by_survivors(spark: Any, pair: Pair, out: Path) -> None:
    """Keep a map of each row's few categories above the threshold, so that the join moves little."""
    tables = []
    for side, table, counts in _sides(spark, pair):
        above = f"(i, n) -> n > 0 and 20 * n >= {side}_total"
        cells = table.selectExpr(*KEYS, f"{side}_total", f"array({', '.join(counts)}) as n")
        places = f"array({', '.join(map(str, range(len(counts))))})"
        kept = cells.selectExpr(*KEYS, f"{side}_total", f"map_filter(map_from_arrays({places}, n), {above}) as {side}")
        tables.append(kept)
    rows = tables[0].join(tables[1], KEYS, "full").fillna(0)
    for side in "tr":
        rows = rows.selectExpr(*(name for name in rows.columns if name != side), f"coalesce({side}, map()) as {side}")
        values = f"map_values({side})"
        rows = rows.selectExpr(
            "*", f"aggregate({values}, 0, (a, n) -> a + n) as {side}_sum", f"nvl(array_max({values}), 1) as {side}_max"
        )
    rows = rows.selectExpr(
        "*", "map_values(map_zip_with(t, r, (i, a, b) -> struct(nvl(a, 0) a, nvl(b, 0) b))) as cells"
    )
    sums = (f"aggregate(cells, 0d, (s, c) -> s + {term}) as {name}" for name, term in of_category("c.a", "c.b").items())
    rows.selectExpr("*", *sums).selectExpr(*KEYS, SCORE).write.parquet(str(out), mode="overwrite")
