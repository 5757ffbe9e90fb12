"""One page of every kind, and some that are hard to lay out."""

import numpy as np
import polars as pl

import fastscore as fs
from tests.helpers import KEYS, arc, noisy_pair, wide
from tests.studies.inference.support import MODEL, survey

PREFIX = "the_release_from_the_second_round_of_tuning_with_a_budget_of_"
SIMULATED = {"epsilon": [0.1, 0.2, 0.25, 10], "repeats": 2, "seed": 0}


def score(out, **options):
    named = pl.col("area") + " of a county with a long name"
    truth, release = (wide(side).with_columns(named) for side in noisy_pair(areas=60))
    releases = pl.concat([release.with_columns(epsilon=0.1), truth.with_columns(epsilon=10.0)])
    result = fs.score(truth, releases, **KEYS, by="epsilon", errors=True, gate="by_map.score>0.9")
    fs.build_report(result, out, **options)


def tabulation(out):
    truth = survey().group_by("sex", "job", "ill").agg(count=pl.len() * 12_345)
    design = {"level": {"sex": ["sex"]}, "table": {"job": ["job"], "ill": ["ill"], "illness_by_job": ["job", "ill"]}}
    fs.build_report(fs.tabulate(truth, truth.with_columns(pl.col("count") * 2), **design), out)


def marginals(out):
    def with_partners(people):
        return people.hstack(people.reverse().select(pl.all().name.prefix("partner_")))

    truth, holdout = with_partners(survey(0)), with_partners(survey(2))
    release = pl.concat([with_partners(survey(1)).with_columns(pl.nth(0).shuffle(1)), truth.head(200)])
    known, secret = truth.columns[:2], truth.columns[2]
    fs.build_report(fs.marginals(truth, release, holdout=holdout, nearest=500, known=known, secret=secret), out)


def values(out):
    truth, release = (wide(side).with_columns(pl.col("area") + " <b>of a county") for side in noisy_pair(areas=60))
    withheld = release.filter(pl.int_range(pl.len()) % 7 > 0)
    fs.build_report(fs.values(truth, withheld, **KEYS, tolerance="10%", gate="by_part.within>=0.9"), out)


def candidates(releases):
    """Stack some releases under names that differ only near their ends."""
    named = (release.with_columns(name=pl.lit(f"{PREFIX}{place}_final")) for place, release in enumerate(releases))
    return pl.concat(named)


def many_columns(seed, count, records=400):
    rng = np.random.default_rng(seed)
    names = [f"how_the_household_answered_question_{number:02}" for number in range(count)]
    return pl.DataFrame({name: rng.choice(["yes", "no"], records) for name in names})


def many_tables(out):
    truth, *releases = (many_columns(seed, 15).with_columns(area=pl.int_range(400) % 3) for seed in range(3))
    design = {"level": {"administrative_district": ["area"]}, "table": truth.columns[:-1]}
    fs.build_report(fs.tabulate(truth, candidates(releases), **design, by="name", gate="score>0.1"), out)


def many_pairs(out):
    truth, *releases = (many_columns(seed, 42) for seed in range(3))
    fs.build_report(fs.marginals(truth, candidates(releases), by="name"), out)


def many_gates(out):
    truth, release = map(wide, noisy_pair())
    gates = [f"values.{name}.{measure}<0.5" for name in truth.columns[2:] for measure in ("mae", "rmse")]
    fs.build_report(fs.values(truth, candidates([release, truth]), **KEYS, by="name", gate=gates), out)


WRITERS = {
    "score": score,
    "shareable": lambda out: score(out, shareable=True),
    "tabulation": tabulation,
    "marginals": marginals,
    "values": values,
    "many_tables": many_tables,
    "many_pairs": many_pairs,
    "many_gates": many_gates,
    "sweep": lambda out: fs.sweep(wide(noisy_pair()[0]), **KEYS, **SIMULATED, bins=[5, 10], out=out.parent),
    "inference": lambda out: fs.inference(
        survey(), **MODEL | SIMULATED | {"mechanism": "cell", "trees": 2}, out=out.parent
    ),
    "scatter": lambda out: fs.scatter(
        arc(), x="x", y="y", **SIMULATED, mechanism="laplace", grid=8, measures="ks", out=out.parent
    ),
}
