"""Hashing and comparing the values of Arrow key columns: 4 bytes, 8 bytes, or text views."""

from typing import Any

import numpy as np

from fastscore.kernels.columns import BYTES, OFFSET, TEXT_BUFFERS, VALIDITY, VALUES
from fastscore.kernels.jit import Bytes, Halves, Ids, Ints, Ints2, Words, inline, kernel, step
from fastscore.kernels.lanes import flat, pointer, prefetch
from fastscore.kernels.packing import BLOCK
from fastscore.kernels.texts import (
    INLINE_BYTES,
    TEXTS_AHEAD,
    VIEW_BYTES,
    is_null,
    letters_of,
    prefetch_letters,
    same_words,
    word_at,
)

NULL = np.uint64(0x5851F42D4C957F2D)  # An arbitrary word, which stands for a null and starts every hash.
_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_SHORT_MULTIPLIER = np.uint32(0x9E3779B1)
_HALF_WORD = np.uint64(32)


@inline
def mix(state: np.uint64, word: np.uint64) -> np.uint64:
    """Fold a word into a hash."""
    state = (state ^ word) * _MULTIPLIER
    state = (state ^ (state >> _HALF_WORD)) * _MULTIPLIER
    return state ^ (state >> _HALF_WORD)


@inline
def mix_text(state: np.uint64, view: int, buffers: int) -> np.uint64:
    """Fold a text into a hash."""
    length = pointer(view, np.int32)[0]
    state = mix(state, pointer(view, np.uint64)[0])
    if length <= INLINE_BYTES:
        return mix(state, pointer(view, np.uint64)[1])
    letters = letters_of(view, buffers)
    for start in range(0, length, 8):
        state = mix(state, np.uint64(word_at(letters, length, start)))
    return state


@inline
def same_text(view: int, other: int, buffers: int) -> bool:
    """Return whether two views of one column hold the same text."""
    length = pointer(view, np.int32)[0]
    ours, theirs = pointer(view, np.int64), pointer(other, np.int64)
    is_same_head = bool(ours[0] == theirs[0])  # The length and the first four bytes.
    if ours[1] == theirs[1] or length <= INLINE_BYTES or not is_same_head:  # The views alone decide.
        return is_same_head & bool(ours[1] == theirs[1])
    return same_words(letters_of(view, buffers), letters_of(other, buffers), length)


@inline
def number_at(values: int, size: int, row: int) -> np.uint64:
    """Return the bits of a value in a column of 4 or 8 bytes."""
    return np.uint64(pointer(values, np.uint32)[row] if size == 4 else pointer(values, np.uint64)[row])


@step
def hash_block(table: Ints, seed: int, start: int, out: Words) -> None:
    """Hash as many rows as `out` has, from row `start` of a table of column addresses."""
    hashes = flat(out)
    for i in range(len(out)):
        hashes[i] = mix(NULL, np.uint64(seed))
    for column in range(len(table)):
        values, validity, size = table[column, VALUES], table[column, VALIDITY], table[column, BYTES]
        first = table[column, OFFSET] + start
        if size != VIEW_BYTES and not validity:  # The usual case, on its own so that it vectorises.
            for i in range(len(out)):
                hashes[i] = mix(hashes[i], number_at(values, size, first + i))
            continue
        for i in range(len(out)):
            if is_null(validity, first + i):
                hashes[i] = mix(hashes[i], NULL) + NULL
            elif size == VIEW_BYTES:
                prefetch_letters(table[column], start + min(i + TEXTS_AHEAD, len(out) - 1))
                hashes[i] = mix_text(hashes[i], values + VIEW_BYTES * (first + i), table[column, TEXT_BUFFERS])
            else:
                hashes[i] = mix(hashes[i], number_at(values, size, first + i))


@kernel
def hash_rows(table: Ints2, seed: int, hashes: Words) -> None:
    """Write the hash of each row of a table of column addresses."""
    for start in range(0, len(hashes), BLOCK):
        hash_block(table, seed, start, hashes[start : start + BLOCK])


@inline
def _stir(state: np.uint32, word: np.uint64) -> np.uint32:
    """Fold a word into a hash of 32 bits."""
    halves = np.uint32(np.uint32(word) + np.uint32(word >> _HALF_WORD) * _SHORT_MULTIPLIER)
    product = np.uint32(np.uint32(state ^ halves) * _SHORT_MULTIPLIER)
    return np.uint32(product ^ (product >> np.uint32(15)))


@inline
def _stir_numbers(values: Any, lines: int, states: Any) -> None:
    for i in range(lines):
        states[i] = _stir(states[i], np.uint64(values[i]))


@step
def bucket_block(table: Ints, seed: int, start: int, room: Halves, out: Bytes) -> None:
    """Write the buckets of as many rows as `out` has, from row `start` of a table. `room` is for BLOCK hashes.

    A bucket needs only eight bits, and most processors multiply numbers of 32 bits several times as fast as words.
    """
    states, lines = flat(room), len(out)
    for i in range(lines):
        states[i] = _stir(np.uint32(0), np.uint64(seed))
    for column in range(len(table)):
        values, validity, size = table[column, VALUES], table[column, VALIDITY], table[column, BYTES]
        first = table[column, OFFSET] + start
        if size == 4 and not validity:  # The usual cases, on their own so that they vectorise.
            _stir_numbers(pointer(values + size * first, np.uint32), lines, states)
        elif size == 8 and not validity:
            _stir_numbers(pointer(values + size * first, np.uint64), lines, states)
        else:
            for i in range(lines):
                if is_null(validity, first + i):
                    word = NULL
                elif size == VIEW_BYTES:
                    prefetch_letters(table[column], start + min(i + TEXTS_AHEAD, lines - 1))
                    word = mix_text(NULL, values + VIEW_BYTES * (first + i), table[column, TEXT_BUFFERS])
                else:
                    word = number_at(values, size, first + i)
                states[i] = _stir(states[i], word)
    for i in range(lines):
        flat(out)[i] = np.uint32(states[i] * _SHORT_MULTIPLIER) >> np.uint32(24)


@kernel
def hash_to_buckets(table: Ints2, seed: int, room: Halves, out: Bytes) -> None:
    """Write each row's bucket. `room` is for BLOCK hashes."""
    for start in range(0, len(out), BLOCK):
        bucket_block(table, seed, start, room, out[start : start + BLOCK])


@kernel
def match_firsts(table: Ints2, ids: Ids, firsts: Ids) -> bool:
    """Return whether every row equals the first row with its id."""
    all_match = True
    for column in range(len(table)):
        values, validity, size = table[column, VALUES], table[column, VALIDITY], table[column, BYTES]
        offset, buffers = table[column, OFFSET], table[column, TEXT_BUFFERS]
        if size != VIEW_BYTES and not validity:
            for i in range(len(ids)):
                value = number_at(values, size, offset + i)
                all_match &= value == number_at(values, size, offset + firsts[np.uint32(ids[i])])
            continue
        for i in range(len(ids)):
            row = offset + i
            first_row = offset + firsts[np.uint32(ids[i])]
            if is_null(validity, row) or is_null(validity, first_row):
                all_match &= is_null(validity, row) and is_null(validity, first_row)
            elif size == VIEW_BYTES:
                first_row_ahead = offset + firsts[ids[min(i + TEXTS_AHEAD, len(ids) - 1)]]
                prefetch(pointer(values, np.int64), 2 * first_row_ahead)
                all_match &= same_text(values + VIEW_BYTES * row, values + VIEW_BYTES * first_row, buffers)
            else:
                all_match &= number_at(values, size, row) == number_at(values, size, first_row)
    return all_match
