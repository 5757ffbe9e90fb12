"""Remembered conversions are those that would have been worked out."""

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from fastscore.tables.columns.remembering import Conversions

KEYS = st.lists(st.sampled_from([None, "", "a", "A", "a text too long for a view", "b"]), min_size=1, unique=True)


@given(st.lists(KEYS, max_size=8))
def test_only_pieces_with_a_new_key_are_converted(pieces):
    conversions, seen, converted = Conversions(), set(), []

    def convert(keys):
        converted.append(keys)
        return keys.select(pl.all().str.to_uppercase())

    for keys in pieces:
        converted.clear()
        got = conversions.apply(convert, pl.DataFrame({"key": keys}, {"key": pl.String}))
        assert got["key"].to_list() == [key and key.upper() for key in keys]
        assert bool(converted) == bool(set(keys) - seen)
        seen.update(keys)
