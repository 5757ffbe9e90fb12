"""What a user of Spark SQL would write, after some tuning."""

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


def by_cells(spark: Any, pair: Pair, out: Path, major: str) -> None:
    """Long tables or records: `rows`, and the sums behind the tables by category.

    The lines are shuffled once, by category if that is the `major` axis, and their cells are cached.
    Only the cells above the threshold go on to the score.
    """
    times, category = pair.options["time_keys"], pair.options["category"]
    row = [*pair.options["map_keys"], *times]
    keys, point = ", ".join(row), ", ".join([*category, *times])
    for side, path in zip("tr", pair.sides.values(), strict=True):
        table = spark.read.parquet(str(path))
        count = "count" if "count" in table.columns else "1"
        table.selectExpr(
            *row, *category, *(f"{count if own == side else 0} as {own}" for own in "tr")
        ).createOrReplaceTempView(side)
    lines = spark.sql("select * from t union all select * from r")
    if major == "category":  # Such lines are cells already, so summing them before the shuffle would save nothing.
        lines = lines.repartition(*category)
    cells = lines.groupBy(*row, *category).sum("t", "r").toDF(*row, *category, "t", "r").cache()
    cells.createOrReplaceTempView("cells")
    confusion = "count_if(t > 0 and r > 0) tp, count_if(t = 0 and r > 0) fp, count_if(t > 0 and r = 0) fn"
    totals = spark.sql(f"select {keys}, sum(t) t_total, sum(r) r_total, {confusion} from cells group by {keys}").cache()
    totals.createOrReplaceTempView("totals")
    parts = ", ".join(f"sum({term}) {name}" for name, term in of_a_cell("t", "r").items())
    tables = {
        "rows": f"""
            with kept as (
                select /*+ broadcast(totals) */ {keys}, if(20 * t >= t_total, t, 0) t, if(20 * r >= r_total, r, 0) r
                from cells join totals using ({keys}) where t > 0 and 20 * t >= t_total or r > 0 and 20 * r >= r_total),
            scaled as (
                select *, sum(t) over w t_sum, sum(r) over w r_sum,
                    greatest(max(t) over w, 1) t_max, greatest(max(r) over w, 1) r_max
                from kept window w as (partition by {keys})),
            parts as (select {keys}, max(t_sum) t_sum, max(r_sum) r_sum, {parts} from scaled group by {keys})
            select {keys}, tp, fp, fn, {SCORE} from totals left join parts using ({keys})""",
        "by_category": f"""
            select {", ".join(category)}, sum(t) t, sum(r) r, sum(tp) tp, sum(fp) fp, sum(fn) fn,
                sum(double(t) * t) tt, sum(double(r) * r) rr, sum(double(t) * r) tr
            from (select {point}, sum(t) t, sum(r) r, {confusion} from cells group by {point})
            group by {", ".join(category)}""",
    }
    if times:
        tables["by_category_time"] = f"select {point}, sum(t) t, sum(r) r from cells group by {point}"
    for name, query in tables.items():
        spark.sql(query).write.parquet(str(out / f"{name}.parquet"), mode="overwrite", compression="lz4_raw")
    spark.catalog.clearCache()
