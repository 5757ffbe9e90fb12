"""Hypothesis strategies for counts and settings."""

import numpy as np
from hypothesis import strategies as st

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float32", "float64"]
TOTAL_LIMIT = 2**53  # a row's total stays below this

# On either side of the 16 rows that the kernels take at once.
heights = st.sampled_from([1, 2, 7, 15, 16, 17, 33])
widths = st.integers(1, 7)
seeds = st.integers(0, 2**32 - 1)

metric_settings = st.fixed_dictionaries(
    {},
    optional={
        "metric": st.sampled_from(["confusion-matrix", "pie-chart"]),
        "threshold": st.sampled_from([0, 0.01, 0.07, 0.1, 0.25, 1 / 3, 0.5, 1]),
        "presence_penalty": st.sampled_from([0, 0.01, 1]),
        "bias_threshold": st.sampled_from([0, 1, 2.5, 10]),
        "bias_penalty": st.sampled_from([0, 0.03, 1]),
        "bins": st.sampled_from([1, 2, 4, 7, 101]),
        "rank_penalty": st.sampled_from([0, 0.001, 0.02]),
        "rank_mode": st.sampled_from(["flat", "scaled"]),
    },
)


@st.composite
def counts(draw, shape, dtype, signed=False):
    """A matrix rich in zeros, ties and the type's extremes. Fractions are quarters, which floats add exactly."""
    rng = np.random.default_rng(draw(seeds))
    fractional = dtype in FLOATS
    limit = 2**20 if fractional else min(np.iinfo(dtype).max, (TOTAL_LIMIT - 1) // shape[1])
    top = draw(st.sampled_from([3, 10, 100, limit]))
    values = rng.integers(0, top, shape, endpoint=True)
    values = np.where(rng.random(shape) < 0.2, top - values % 2, values)
    values *= rng.random(shape) < draw(st.sampled_from([0.8, 0.3, 1]))
    if signed and not dtype.startswith("u"):
        values = np.where(rng.random(shape) < 0.1, -values, values)
    return (values / 4 if fractional else values).astype(dtype)


@st.composite
def matrices(draw, dtype=None):
    """A truth of one type, and a release of the same shape in that type or another."""
    any_type = st.sampled_from(INTEGERS + FLOATS)
    shape, dtype = (draw(heights), draw(widths)), dtype or draw(any_type)
    truth = draw(counts(shape, dtype))
    release = draw(counts(shape, draw(st.just(dtype) | any_type), signed=True))
    if release.dtype == truth.dtype:
        # Unrelated rows mostly score 0, which would hide a wrong part.
        alike = np.random.default_rng(draw(seeds)).random(shape) < 0.7
        release = np.where(alike, truth, release)
    return truth, release


def tables(cells, kinds):
    """An oracle table over a few areas and months, some of its rows absent."""
    keys = st.tuples(st.sampled_from(["east", "north", "west"]), st.integers(8, 12))
    row = st.fixed_dictionaries(dict.fromkeys(kinds, cells))
    # Every table has one key for certain: a pair with none in common is refused as a mix-up.
    return st.builds(lambda rows, one: rows | {("north", 10): one}, st.dictionaries(keys, row, min_size=2), row)


truths = tables(st.integers(0, 40) | st.just(0) | st.none(), ["arson", "fraud", "theft"])
releases = tables(st.integers(-3, 40) | st.just(0) | st.none(), ["theft", "fraud", "noise"])
