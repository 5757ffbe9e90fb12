"""Fits on weighted cells, against refitting on expanded records.

The survey is synthetic, and of Hill et al.'s size: 5,887 records in 190,464 cells, with cell noise at 8 values of ε, 25
repeats and 4 regressions each. The peer expands each release and calls statsmodels' `Logit`. Forests are timed apart,
on one regression at ε = 0.5.
"""

import math
from functools import partial

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from benchmarks.peers.expanded_records import forest_importances, odds_ratios
from benchmarks.report.figures import Figure, Timing
from benchmarks.workloads.store import TINY
from fastscore.studies.choices import Privacy
from fastscore.studies.inference.importance import importances
from fastscore.studies.inference.regression import regress
from fastscore.studies.runner import mechanism_trials

EPSILONS = (0.1, 0.4, 0.5, 0.8, 1.1, 1.4, 1.7, 2.0)
NAMES = ["gender", "age", "employ", "income", "relation", "sis5", "sis8", "first", "second"]

pytestmark = pytest.mark.slow


def survey(store, records=5887):
    shape = (2, *((3, 2, 2, 2, 2, 2) if store.scale == TINY else (31, 4, 4, 3, 4, 4)), 2, 2)
    rng = np.random.default_rng(0)
    log_odds = sum(
        rng.normal(0, 0.5, length)[places] for places, length in zip(np.indices(shape[:-2]), shape, strict=False)
    )
    chance = np.stack([1 / (1 + np.exp(log_odds)), 1 / (1 + np.exp(-log_odds))], axis=-1)
    shares = chance[..., :, None] * chance[..., None, ::-1] / math.prod(shape[:-2])
    return rng.multinomial(records, shares.ravel()).reshape(shape).astype(float)


def releases(table, epsilons):
    privacy = Privacy(mechanism=("cell",), epsilon=epsilons, clip=True, round=True)
    return [trial.release(0) for trial in mechanism_trials(partial(privacy.release, table), privacy, 1)]


def test_the_papers_table(store, race, record):
    table, repeats = survey(store), 1 if store.scale == TINY else 25
    cells = pl.DataFrame(dict(zip(NAMES, np.indices(table.shape).reshape(table.ndim, -1), strict=True)))
    design = {"split_by": NAMES[0], "predictors": NAMES[1:-2], "response": NAMES[-2:], "trees": 0, "repeats": repeats}
    ours = partial(
        fs.inference, cells.with_columns(count=table.ravel()), mechanism="cell", epsilon=EPSILONS, seed=0, **design
    )
    peer, fits = race(
        {"peer": lambda: [odds_ratios(one, 2) for one in releases(table, EPSILONS)], "ours": ours}
    ).values()
    first = fits.answer.coefficients.filter(repeat=0)["release_odds_ratio"]
    np.testing.assert_allclose(first, np.concatenate(peer.answer), rtol=1e-6)
    timing = Timing("statsmodels on records", repeats * peer.seconds)
    record("others", Figure("`inference --trees 0`, 190,464 cells, 25 repeats, 8 ε", fits.seconds, peer=timing))


def test_a_fit_does_not_grow_with_the_records(store, race, record):
    def fits(records):
        table = survey(store, records)[0].sum(axis=-1)
        return lambda: [regress(table, [0] * 6) for _ in range(50)]

    few, many = race({"few": fits(5887), "many": fits(10**10)}).values()
    assert {fit.flag for fit in few.answer + many.answer} == {None}
    record("others", Figure("50 fits of 10 billion records", many.seconds, peer=Timing("5,887 records", few.seconds)))


def test_forest(store, race, record):
    table, trees = releases(survey(store), (0.5,))[0][0].sum(axis=-1), store.scale.size(250)
    sides = {
        "peer": partial(forest_importances, table, trees),
        "ours": lambda: importances(table, trees, np.random.SeedSequence(0)),
    }
    peer, ours = race(sides).values()
    assert ours.answer == pytest.approx(peer.answer, abs=0.1 if store.scale == TINY else 0.02)
    timing = Timing("ExtraTreesClassifier on records", peer.seconds)
    record("others", Figure("A forest of 250 trees", ours.seconds, peer=timing))
