"""Counts come through the shuffle unchanged."""

import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fastscore.engine.exchange import concat
from fastscore.engine.spark.messages import Outbox, as_batches, from_batches
from fastscore.engine.spark.packing import pack, unpack

EDGES = [0, -1, 127, 128, 255, 256, 2**15 - 1, 2**15, -(2**15) - 1, 2**31 - 1, 2**31, 2**53 - 1]
COLUMNS = st.lists(st.none() | st.sampled_from(EDGES), min_size=3, max_size=3) | st.lists(
    st.floats(allow_nan=False), min_size=3, max_size=3
)


@given(st.lists(st.tuples(COLUMNS, COLUMNS), min_size=1, max_size=3))
def test_any_counts_in_any_mix_of_types(pieces):
    frames = [
        pl.DataFrame({"map0": [f"a long enough key {at}{row}" for row in range(3)], "n0": first, "n1": second}).cast(
            {pl.Null: pl.Int32}
        )
        for at, (first, second) in enumerate(pieces)
    ]
    outbox, messages = Outbox({"truth": ["map0"]}, bits=1), []
    for frame in frames:
        outbox.send("truth", pack(frame, 2))
        messages += outbox.ready(0)
    found = unpack(concat([message.frame() for message in from_batches(as_batches(messages))]), ["map0"])
    floats = {"n0": pl.Float64, "n1": pl.Float64}
    assert_frame_equal(
        found.cast(floats).fill_nan(None), pl.concat(own.cast(floats) for own in frames), check_exact=True
    )
