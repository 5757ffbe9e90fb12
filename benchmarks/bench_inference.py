"""Fits on weighted cells, against refitting on expanded records."""

import math
from functools import partial

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from benchmarks.peers.expanded_records import forest_importances, odds_ratios
from benchmarks.report.figures import Figure, Section, Timing, at_least, at_most
from benchmarks.workloads.store import TINY
from fastscore.studies.choices import Privacy
from fastscore.studies.inference.importance import importances
from fastscore.studies.inference.regression import regress
from fastscore.studies.runner import mechanism_trials

SECTION = Section(
    84,
    "Inference",
    "A synthetic survey of Hill et al.'s size: 5,887 records in 190,464 cells, with cell noise at 8 values of ε,\n"
    "25 repeats and 4 regressions each. fastscore's time is the whole `inference` with `--trees 0`. The peer expands\n"
    "each release and calls statsmodels' `Logit`. It fits the first repeat at each ε, which is checked to give the\n"
    "same odds ratios to 1e-6, and its time is multiplied by 25. Forests are timed apart, on one regression at\n"
    "ε = 0.5. They cost far more than the fits, so with them a sweep gains only about their ratio.",
)
EPSILONS = (0.1, 0.4, 0.5, 0.8, 1.1, 1.4, 1.7, 2.0)
NAMES = ["gender", "age", "employ", "income", "relation", "sis5", "sis8", "first", "second"]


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
    outcome = race(ours, {"peer": lambda: [odds_ratios(release, 2) for release in releases(table, EPSILONS)]})
    first = outcome.answer.coefficients.filter(repeat=0)["release_odds_ratio"]
    np.testing.assert_allclose(first, np.concatenate(outcome.peer_answers["peer"]), rtol=1e-6)
    peer = Timing("statsmodels on records", repeats * outcome.peer_seconds["peer"])
    record(Figure("190,464 cells, 25 repeats, 8 ε", outcome.seconds, peer=peer, target=at_least(10)))


def test_a_fit_does_not_grow_with_the_records(store, race, record):
    def fits(records):
        table = survey(store, records)[0].sum(axis=-1)
        return lambda: [regress(table, [0] * 6) for _ in range(50)]

    outcome = race(fits(10**10), {"50 fits of 5,887 records": fits(5887)})
    assert {fit.flag for fit in outcome.answer + outcome.peer_answers["50 fits of 5,887 records"]} == {None}
    record(Figure("50 fits of 10 billion records", outcome.seconds, peer=outcome.fastest(), target=at_most(1.5)))


def test_forest(store, race, record):
    table, trees = releases(survey(store), (0.5,))[0][0].sum(axis=-1), store.scale.size(250)
    peer = {"ExtraTreesClassifier on records": partial(forest_importances, table, trees)}
    outcome = race(partial(importances, table, trees, np.random.SeedSequence(0)), peer)
    assert outcome.answer == pytest.approx(*outcome.peer_answers.values(), abs=0.1 if store.scale == TINY else 0.02)
    record(Figure("A forest of 250 trees", outcome.seconds, peer=outcome.fastest()))
