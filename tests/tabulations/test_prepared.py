"""A truth that is prepared once gives each release the figures that `tabulate` does."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import fastscore as fs
from fastscore.core.settings import Metric, Resources
from fastscore.results.parts import MemoryStore
from fastscore.tabulations.tabulate.prepared import TabulatedTruth
from fastscore.tabulations.tabulate.request import TabulateRequest
from tests.helpers import assert_same_figures, keyed
from tests.tabulations.test_tabulate import BLOCKS, KEYS, OPTIONS, counted, people

WITH_A_DOMAIN = OPTIONS | {"domain": pl.DataFrame({"geoid": BLOCKS}), "zero_truth": "skip"}
# No true line is of the youngest men, so a release that has them adds a cell to the table sex_age.
TRUTH = counted(people(0)).filter((pl.col("sex") == "F") | (pl.col("age") > 0))


def prepared(options, memory="1GB"):
    return TabulatedTruth(TRUTH, TabulateRequest.pick(options), Resources.pick({"memory": memory, "threads": 1}))


def sparse_release(seed):
    release = counted(people(seed, 400), noise=3, seed=seed)
    return release.filter(pl.col("geoid").is_in(TRUTH["geoid"].implode())).cast(TRUTH.schema)


@pytest.mark.parametrize("memory", ["1MB", "1GB"])
def test_each_release_gets_the_figures_and_tables_of_tabulate(memory):
    truth = prepared(WITH_A_DOMAIN, memory)
    sparse = sparse_release(1)
    dense = TRUTH.with_columns(pl.col("count") * 1.25 - 2)
    cells = []
    for release, threshold in ((sparse, 0.05), (dense, 0.2)):
        store = MemoryStore()
        summary, parts = truth.compute(release, Metric.pick({"threshold": threshold}), store)
        wanted = fs.tabulate(TRUTH, release, **WITH_A_DOMAIN, threshold=threshold)
        assert summary["settings"] == wanted.summary["settings"]
        assert_same_figures(summary, {name: wanted.summary[name] for name in ("score", "tables", "unmatched")})
        for table, keys in KEYS.items():
            lines = keyed(store.scan(parts, table), "level", "table", *keys)
            wanted_lines = keyed(getattr(wanted, table), "level", "table", *keys)
            assert lines.keys() == wanted_lines.keys()
            assert_same_figures(lines, wanted_lines)
        cells.append(summary["tables"]["all"]["sex_age"]["cells"])
    assert cells == [6, 5]


def test_threads_share_it_and_its_files_are_read_once(tmp_path):
    files = {"domain": tmp_path / "domain.csv", "lookup": tmp_path / "places.csv"}
    pl.DataFrame({"geoid": BLOCKS}).write_csv(files["domain"])
    OPTIONS["lookup"][0].write_csv(files["lookup"])
    options = files | {"level": ["geoid", "place"], "table": "sex,age", "keep": "by_table"}
    releases = [sparse_release(seed) for seed in range(1, 7)]
    wanted = [fs.tabulate(TRUTH, release, **options).summary["tables"] for release in releases]
    truth = prepared(options)
    for path in files.values():
        path.unlink()
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(lambda release: truth.compute(release, Metric(), MemoryStore()), releases))
    for (summary, parts), tables in zip(results, wanted, strict=True):
        assert_same_figures(summary["tables"], tables)
        assert {part.table for part in parts} == {"by_table"}


def test_a_bad_count_is_placed_in_the_release():
    release = TRUTH.with_columns(count=pl.lit(float("inf")))
    with pytest.raises(fs.InputError, match=r"release.*infinite"):
        prepared({"level": "geoid"}).compute(release, Metric(), MemoryStore())
