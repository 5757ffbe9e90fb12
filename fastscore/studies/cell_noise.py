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
LEAST_CHANCE = 1e-300  # Below it, the gap between two picked cells could overflow a float.


class CellNoise:
    """Noise that follows from the seed and each cell's keys, so that no batch or thread changes or shares it."""

    def __init__(self, seed: np.random.SeedSequence, row_hashes: Words, category_hashes: Words) -> None:
        """Take two arrays of hashes that broadcast to the shape of the cells."""
        self._generator = np.random.default_rng(seed)
        self._row_hashes = row_hashes
        self._category_hashes = category_hashes

    def words(self) -> Words:
        """Draw 64 random bits for each cell. Each call gives new ones."""
        row_salt, category_salt = self._generator.integers(2**64, size=2, dtype=np.uint64)
        return _mixed(_mixed(self._row_hashes + row_salt) + _mixed(self._category_hashes + category_salt))

    def laplace(self, loc: float, scale: Any, size: Any) -> Floats:
        """Draw a Laplace value for each cell."""
        words = self.words()
        # The logarithm gives an exponential value, and the lowest bit gives its sign.
        return np.asarray(loc + scale * np.log(_uniform(words)) * (1.0 - 2.0 * (words & np.uint64(1)))).reshape(size)


def _uniform(words: Words) -> Floats:
    """Turn the top 52 bits of each word into a number that lies strictly between 0 and 1."""
    return ((words >> np.uint64(12)) + 0.5) / 2.0**52


def _mixed(words: Words) -> Words:
    """Scramble each word with the finaliser of SplitMix64."""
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
    """Return the places and the counts of the cells that a cell-by-cell mechanism releases above the threshold.

    `hashes` holds those of the rows, and those of the categories. The listed cells get their noise. Each other cell
    crosses the threshold with one small chance, so the gaps between those that do are geometric, and their values
    come from the noise's tail.
    """
    row_hashes, category_hashes = hashes
    distribution = mechanism.distribution(budget)
    threshold = budget.release_threshold
    assert distribution
    assert threshold

    def noise_at(places: Ints, stream: np.random.SeedSequence) -> CellNoise:
        rows, categories = np.divmod(places, truth.categories)
        return CellNoise(stream, row_hashes[rows], category_hashes[categories])

    listed_counts = truth.values
    if len(truth.places):
        listed_counts = privacy.release(truth.values, mechanism, budget, noise_at(truth.places, seed))
    is_released = listed_counts > 0

    chance = distribution.tail(math.ceil(threshold) - 0.5 if privacy.round else threshold)
    picked = _pick_cells(row_hashes, truth.categories, chance, seed)
    made_up_places = np.setdiff1d(picked, truth.places, assume_unique=True)
    made_up_counts = distribution.quantile(chance * _uniform(noise_at(made_up_places, branch(seed, "tail")).words()))
    if privacy.round:
        made_up_counts = np.rint(made_up_counts)

    places = np.concatenate([truth.places[is_released], made_up_places])
    order = places.argsort()
    return places[order], np.concatenate([listed_counts[is_released], made_up_counts])[order]


def _pick_cells(row_hashes: Words, categories: int, chance: float, seed: np.random.SeedSequence) -> Ints:
    """Pick each cell of some rows with the given chance, and return the places of those that were picked.

    Each row is walked from one picked cell to the next, by geometric gaps, until the walk passes its last category.
    """
    picked = [np.empty(0, np.int64)]
    last_column = np.full(len(row_hashes), -1.0)
    open_rows = np.arange(len(row_hashes) if chance > LEAST_CHANCE else 0)
    gaps_drawn = 0
    while len(open_rows):
        gap_count = max(min(int(1.2 * chance * categories), DRAWS_AT_ONCE // len(open_rows)), 1)
        # A gap follows from its row and its number, so how many are drawn at once changes none of them.
        gap_numbers = np.arange(gaps_drawn, gaps_drawn + gap_count, dtype=np.uint64)
        words = CellNoise(branch(seed, "gaps"), row_hashes[open_rows, None], gap_numbers).words()
        gaps = np.floor(np.log(_uniform(words)) / math.log1p(-chance)) + 1
        columns = last_column[open_rows, None] + gaps.cumsum(axis=1)
        places = open_rows[:, None] * categories + columns.clip(max=categories).astype(np.int64)
        picked.append(places[columns < categories])

        gaps_drawn += gap_count
        last_column[open_rows] = columns[:, -1]
        open_rows = open_rows[columns[:, -1] < categories]
    return np.concatenate(picked)
