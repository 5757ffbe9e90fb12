"""`tabulate`, `marginals` and `values` give the local engine's results on Spark."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests.engine.spark.support import EVERYWHERE, NEEDS_SPARK, assert_same_folder
from tests.tabulations.board.support import EVERY_FLAG, three_tables

pytestmark = NEEDS_SPARK


def people(seed, size=3000):
    rng = np.random.default_rng(seed)
    columns = {
        "geoid": pl.Series(rng.integers(1000, 1400, size)).cast(pl.String).str.zfill(5),
        "sex": rng.choice(["F", "M"], size),
        "age": rng.integers(90, size=size),
        "income": rng.lognormal(10, 1, size).round(),
        "job": pl.Series(rng.integers(1500, size=size)).cast(pl.String) + "x",
    }
    return pl.DataFrame(columns).sort("geoid")


@pytest.fixture
def tables(tmp_path, scattered):
    """The truth as a file, and two releases as one frame; and the same for the local engine."""
    people(0).write_parquet(truth := tmp_path / "truth.parquet")
    release = pl.concat([people(seed).vstack(people(0).head(50)).with_columns(run=seed) for seed in (1, 2)])
    return truth, scattered(release), (truth, release)


@EVERYWHERE
@pytest.mark.usefixtures("nothing_on_the_driver")
def test_tabulate_with_a_lookup_a_cut_a_domain_and_groups(both, tables):
    codes = pl.DataFrame({"geoid": [f"0{code}" for code in range(1002, 1450)]})
    design = {
        "level": {"block": "geoid", "county": "geoid:3", "district": "district"},
        "table": {"sex_by_age": "sex,age"},
        "lookup": codes.with_columns(district=pl.col("geoid").str.tail(1)),
        "cut": "age=18,65",
        "domain": codes,
    }
    result = both(*tables, command=fs.tabulate, **design, by="run", gate="by_area[level=county].max_abs_error<=3")
    assert (result.passed, "unmatched" in result.summary["warning_codes"]) == (False, True)


@EVERYWHERE
def test_marginals_of_numbers_and_of_many_levels(both, tables):
    truth, release, (_, local) = tables
    result = both(
        truth, release.where("run = 1"), (truth, local.filter(run=1)), fs.marginals, columns="geoid,job,income"
    )
    assert (result.summary["unique_matches"], result.summary["columns"]["income"]) == (50, "numeric")


def test_marginals_by_group_and_map_with_weights(both, tmp_path):
    for seed, name in enumerate(("truth", "release")):
        table = people(seed).drop("income", "job").with_columns(run=pl.col("age") % 2, count=pl.col("age") % 3 + 1)
        table.write_csv(tmp_path / f"{name}.csv")
    result = both(tmp_path / "truth.csv", tmp_path / "release.csv", command=fs.marginals, map_keys="sex", by="run")
    assert len(result.summary["groups"]) == 2


@EVERYWHERE
@pytest.mark.usefixtures("nothing_on_the_driver")
def test_marginals_with_a_frame_as_the_holdout_distances_secrets_and_people(tmp_path, scattered):
    truth, release, holdout = three_tables(0, 1500)
    truth.write_parquet(path := tmp_path / "truth.parquet", row_group_size=400)
    options = EVERY_FLAG | {"nearest": 200}
    out = tmp_path / "results" / "spark"
    result = fs.marginals(path, scattered(release), holdout=scattered(holdout), **options, engine="spark", out=out)
    assert_same_folder(result, fs.marginals(path, release, holdout=holdout, **options, out=tmp_path / "local"))
    assert result.summary["holdout"]["release_records"] == holdout.height


@EVERYWHERE
@pytest.mark.usefixtures("nothing_on_the_driver")
def test_values_of_records_in_a_nest_with_top_lists_and_groups(both, tmp_path, scattered):
    people(0).write_parquet(truth := tmp_path / "truth.parquet")
    release = pl.concat(
        people(run)
        .group_by(pl.col("geoid").str.head(length), "sex")
        .agg(n=pl.len().cast(int), p50=pl.median("income"), jobs=pl.n_unique("job").cast(int), run=run)
        for run in (1, 2)
        for length in (3, 5)
    )
    design = {"value": "n=count(),p50=median(income),jobs=distinct(job)", "tolerance": "20%", "nest": "3,5", "top": 1}
    keys = {"map_keys": "geoid", "category": "sex", "by": "run", "gate": "by_part[part=nest,value=n].within>=0.9"}
    result = both(truth, scattered(release), (truth, release), fs.values, **design, **keys)
    assert (result.passed, result.summary["values"]["n"]["withheld"] > 0) == (False, True)
