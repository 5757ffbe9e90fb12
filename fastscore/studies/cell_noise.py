"""Noise that follows from each cell's key, and releases that leave small counts out without making the empty cells."""

import math
from typing import Any

import numpy as np

from fastscore.kernels.jit import Floats, Ints, Words
from fastscore.mechanisms.common import branch
from fastscore.studies.choices import Privacy
from fastscore.studies.domain import Block
from fastscore.studies.mechanism import Budget, Mechanism

DRAWS_AT_ONCE = 1 << 20


class CellNoise:
    """It follows from the seed and a cell's keys, so no batch or thread changes or shares it."""

    def __init__(self, seed: np.random.SeedSequence, rows: Words, categories: Words) -> None:
        """The hashes broadcast to the cells' shape."""
        self._draws, self._rows, self._categories = np.random.default_rng(seed), rows, categories

    def words(self) -> Words:
        """64 random bits for each cell. Each call gives new ones."""
        for_rows, for_categories = self._draws.integers(2**64, size=2, dtype=np.uint64)
        return _mixed(_mixed(self._rows + for_rows) + _mixed(self._categories + for_categories))

    def laplace(self, loc: float, scale: Any, size: Any) -> Floats:
        """A value for each cell."""
        words = self.words()
        return np.asarray(loc + scale * np.log(_uniform(words)) * (1.0 - 2.0 * (words & np.uint64(1)))).reshape(size)


def _uniform(words: Words) -> Floats:
    return ((words >> np.uint64(12)) + 0.5) / 2.0**52


def _mixed(words: Words) -> Words:
    """The finaliser of SplitMix64."""
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)


def above_threshold(
    truth: Block,
    hashes: tuple[Words, Words],
    privacy: Privacy,
    mechanism: Mechanism,
    budget: Budget,
    seed: np.random.SeedSequence,
) -> tuple[Ints, Floats]:
    """The places and the counts that a cell-by-cell mechanism releases. `hashes` are of the rows and the categories.

    The listed cells get their noise. Each other cell crosses the threshold with one small chance, so the gaps between
    those that do are geometric, and their values come from the noise's tail.
    """
    noise, threshold = mechanism.distribution(budget), privacy.release_threshold
    assert noise
    assert threshold
    row, category = np.divmod(truth.places, truth.categories)
    keyed = CellNoise(seed, hashes[0][row], hashes[1][category])
    noisy = privacy.release(truth.values, mechanism, budget, keyed) if len(row) else truth.values
    chance = noise.tail(math.ceil(threshold) - 0.5 if privacy.round else threshold)
    crossing = np.setdiff1d(_crossing(hashes[0], truth.categories, chance, seed), truth.places, assume_unique=True)
    row, category = np.divmod(crossing, truth.categories)
    values = noise.quantile(
        chance * _uniform(CellNoise(branch(seed, "tail"), hashes[0][row], hashes[1][category]).words())
    )
    places = np.concatenate([truth.places[noisy > 0], crossing])
    order = places.argsort()
    return places[order], np.concatenate([noisy[noisy > 0], np.rint(values) if privacy.round else values])[order]


def _crossing(rows: Words, categories: int, chance: float, seed: np.random.SeedSequence) -> Ints:
    """The places of the cells that are picked, each with that chance."""
    found, reached, left, drawn = (
        [np.empty(0, np.int64)],
        np.full(len(rows), -1.0),
        np.arange(len(rows) * (chance > 1e-300)),
        0,
    )
    while len(left):
        more = max(min(int(1.2 * chance * categories), DRAWS_AT_ONCE // len(left)), 1)
        words = CellNoise(
            branch(seed, "gaps"), rows[left, None], np.arange(drawn, drawn + more, dtype=np.uint64)
        ).words()
        columns = reached[left, None] + (np.floor(np.log(_uniform(words)) / math.log1p(-chance)) + 1).cumsum(axis=1)
        found.append((left[:, None] * categories + columns.clip(max=categories).astype(np.int64))[columns < categories])
        reached[left], drawn = columns[:, -1], drawn + more
        left = left[columns[:, -1] < categories]
    return np.concatenate(found)
