"""Clean tables of many kinds, each made from a seed, with the commands that their owner would run on them."""

import numpy as np
import polars as pl

import fastscore as fs


def grid(**levels):
    lines = pl.DataFrame(height=1)
    for name, values in levels.items():
        column = pl.DataFrame({name: values})
        lines = lines.join(column, how="cross") if lines.width else column
    return lines


def words(prefix, count):
    return [f"{prefix} {chr(97 + number % 26)}{number // 26 or ''}" for number in range(count)]


def with_noise(truth, rng, *names):
    return truth.with_columns((pl.col(name) + rng.integers(-4, 5, truth.height)).clip(1) for name in names)


def panel(rng):
    firms, years = int(rng.choice([30, 100, 900])), int(rng.integers(4, 12))
    regions, sizes = rng.choice(words("region", 4), firms), rng.lognormal(6, 1, firms)

    def table():
        lines = grid(firm=range(firms), year=range(2010, 2010 + years))
        return lines.with_columns(
            region=regions[lines["firm"]],
            status=rng.choice(["active", "dormant", "merged"], lines.height),
            sales=(sizes[lines["firm"]] * rng.lognormal(0, 0.3, lines.height)).round().astype(int),
        )

    keys = {"map_keys": "region", "category": "status"}
    return (table(), table()), {
        fs.score: keys,
        fs.tabulate: {"level": "region", "table": "status,year"},
        fs.marginals: {},
    }


def households(rng):
    def table():
        sizes = rng.integers(1, 6, homes)
        home = np.repeat(np.arange(homes), sizes)
        return pl.DataFrame(
            {
                "household": home,
                "person": np.concatenate([np.arange(1, size + 1) for size in sizes]),
                "county": rng.choice(["01001", "01003", "06037"], homes)[home],
                "persons": sizes[home],
                "sex": rng.integers(1, 3, len(home)),
                "tenure": rng.choice(["owns", "rents"], homes)[home],
                "income": rng.lognormal(9, 1, len(home)).astype(int) * (rng.random(len(home)) < 0.7),
            }
        )

    homes = int(rng.choice([110, 400, 2000]))
    keys = {"map_keys": "county", "category": "sex"}
    return (table(), table()), {
        fs.score: keys,
        fs.tabulate: {"level": "county:2", "table": ["sex", "tenure"]},
        fs.marginals: {},
    }


def patients(rng):
    def table():
        return pl.DataFrame(
            {
                "ward": rng.choice(words("ward", 5), size),
                "drug": rng.choice(words("drug", 12), size, p=shares),
                "frequency": rng.integers(1, doses, size),
                "birth_weight": rng.normal(3300, 400, size).round(),
                "total": rng.gamma(2, 300, size).round(2),
                "recovered": rng.choice(["Y", "N"], size),
            }
        )

    size, doses, shares = int(rng.choice([300, 1000, 5000])), rng.choice([5, 900]), rng.dirichlet(np.ones(12) / 2)
    model = {"predictors": "ward", "response": "recovered", "trees": 0}
    runs = {fs.score: {"map_keys": "ward", "category": "recovered"}, fs.tabulate: {"level": "ward", "table": "drug"}}
    return (table(), table()), runs | {fs.marginals: {}, inference: model}


def shares_near_a_half(rng):
    shares = [[0.5, 0.33, 0.17], [0.5, 0.25, 0.25], [1 / 3, 1 / 3, 1 / 3]][rng.integers(3)]
    cells = grid(area=words("area", int(rng.choice([5, 60, 400]))), sex=["F", "M"], tenure=["owns", "rents", "other"])
    means = np.resize(shares, cells.height) * 1000
    truth = cells.with_columns(count=rng.poisson(means) if rng.random() < 0.7 else means.astype(int))
    runs = {fs.score: {"map_keys": "area", "category": "sex", "sum_duplicates": True}, fs.marginals: {}}
    return (truth, with_noise(truth, rng, "count")), runs | {
        fs.tabulate: {"level": "area", "table": rng.choice(["sex", "tenure"])}
    }


def cumulative_series(rng):
    days = int(rng.choice([9, 25, 300, 1500]))
    series = {
        name: np.cumsum(rng.poisson(rate, days) + 1) for name, rate in (("cases", 30), ("tests", 90), ("deaths", 9))
    }
    truth = pl.DataFrame(series).with_columns(area=pl.lit("north"), day=pl.int_range(days))
    return (truth, with_noise(truth, rng, *series)), {fs.score: {"map_keys": "area", "time_keys": "day"}}


def census_table(rng):
    cells = grid(
        block=[f"01001{number:06}" for number in range(int(rng.choice([8, 70])))], age=range(0, 90, 10), sex=[1, 2]
    )
    sizes = rng.lognormal(4, 1, cells.height // 18).repeat(18)
    truth = cells.with_columns(count=rng.poisson(sizes) + 1, latitude=(sizes % 1).round(4))
    release = with_noise(truth, rng, "count").with_columns(epsilon=1.5)
    runs = {
        fs.score: {"map_keys": "block", "category": "age,sex"},
        fs.tabulate: {"level": ["block", "block:5"], "table": "sex"},
    }
    return (truth, release), runs


def sparse_records(rng):
    """Most places and names are on one side only, by chance."""

    def table():
        draws = {name: rng.zipf(1.3, size) % levels for name, levels in (("street", 50_000), ("surname", 900))}
        return pl.DataFrame(draws).select(
            pl.format("s{}", "street").alias("street"), pl.format("n{}", "surname").alias("surname")
        )

    size = int(rng.choice([200, 3000]))
    return (table(), table()), {fs.tabulate: {"level": "street"}, fs.marginals: {}}


def inference(truth, release, **options):
    return fs.inference(truth, release=release, **options)


KINDS = [panel, households, patients, shares_near_a_half, cumulative_series, census_table, sparse_records]
