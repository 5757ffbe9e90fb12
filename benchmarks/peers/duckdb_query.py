"""The row scores of long tables as one DuckDB query."""

from pathlib import Path

import duckdb

from benchmarks.workloads.store import Pair

# Cells under the threshold are dropped first, so that only the few survivors are joined.
SIDE = """
{side}_totals AS MATERIALIZED (
    SELECT area, month, sum(count)::BIGINT AS {side}_total FROM {side}_records GROUP BY ALL
),
{side}_kept AS (
    SELECT area, month, category,
           count / sum(count) OVER same_row AS {side}_share,
           9 * count // max(count) OVER same_row AS {side}_bin
    FROM {side}_records JOIN {side}_totals USING (area, month)
    WHERE 20 * count >= {side}_total
    WINDOW same_row AS (PARTITION BY area, month)
)"""

QUERY = f"""
WITH {SIDE.format(side="t")}, {SIDE.format(side="r")},
cells AS (
    SELECT area, month, coalesce(t_share, 0) AS p, coalesce(r_share, 0) AS q,
           coalesce(t_bin, 0) != coalesce(r_bin, 0) AS moved
    FROM t_kept FULL JOIN r_kept USING (area, month, category)
),
sums AS (
    SELECT area, month, (max(p) = 0) != (max(q) = 0) AS one_sided,
           sqrt(greatest(0, sum(CASE WHEN p > 0 THEN p * log2(2 * p / (p + q)) ELSE 0 END
                              + CASE WHEN q > 0 THEN q * log2(2 * q / (p + q)) ELSE 0 END) / 2))
           + 0.2 * sum((p = 0)::INT)::DOUBLE + 0.1 * sum(moved::INT)::DOUBLE AS penalty
    FROM cells GROUP BY area, month
)
SELECT area, month,
       CASE WHEN t_total IS NULL OR r_total IS NULL OR one_sided THEN 0
            ELSE 1 - least(1, coalesce(penalty, 0) + 0.25 * (abs(t_total - r_total) > 500)::INT) END AS score
FROM t_totals FULL JOIN r_totals USING (area, month) LEFT JOIN sums USING (area, month)
"""


def score_long(pair: Pair, out: Path) -> None:
    """Run the query, from Parquet to Parquet."""
    with duckdb.connect(config={"preserve_insertion_order": False}) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.read_parquet(str(pair.truth)).create_view("t_records")
        connection.read_parquet(str(pair.release)).create_view("r_records")
        connection.sql(QUERY).write_parquet(str(out), compression="zstd")
