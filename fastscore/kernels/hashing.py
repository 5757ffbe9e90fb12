"""Hashing and comparing the values of Arrow key columns: 4 bytes, 8 bytes, or text views."""

import numpy as np

from fastscore.kernels.columns import INT32, OFFSET, TEXT, TEXT_BUFFERS, TYPE, VALIDITY, VALUES
from fastscore.kernels.jit import Ids, Ints, Words, inline, kernel, step
from fastscore.kernels.lanes import pointer

INLINE_BYTES = 12  # A view holds a text of up to this length itself, and otherwise points to it.
NULL = np.uint64(0x5851F42D4C957F2D)
_ODD, _HALF = np.uint64(0xD6E8FEB86659FD93), np.uint64(32)


@inline
def mix(state: np.uint64, word: np.uint64) -> np.uint64:
    """Fold a word into a hash."""
    state = (state ^ word) * _ODD
    state = (state ^ state >> _HALF) * _ODD
    return state ^ state >> _HALF


@inline
def is_null(validity: int, row: int) -> bool:
    """Whether a bitmap, if there is one, marks a row as null."""
    return validity != 0 and not pointer(validity, np.uint8)[row >> 3] >> (row & 7) & 1


@inline
def text_word(view: int, buffers: int, start: int) -> np.uint64:
    """Eight bytes of a long text. The last word overlaps the one before, so nothing past the end is read."""
    fields = pointer(view, np.int32)
    length, buffer, offset = fields[0], fields[2], fields[3]
    return np.uint64(pointer(pointer(buffers, np.int64)[buffer] + offset + min(start, length - 8), np.uint64)[0])


@inline
def mix_text(state: np.uint64, view: int, buffers: int) -> np.uint64:
    """Fold a text into a hash."""
    length, state = pointer(view, np.int32)[0], mix(state, pointer(view, np.uint64)[0])
    if length <= INLINE_BYTES:
        return mix(state, pointer(view, np.uint64)[1])
    for start in range(0, length, 8):
        state = mix(state, text_word(view, buffers, start))
    return state


@inline
def same_text(view: int, other: int, buffers: int) -> bool:
    """Whether two views spell the same."""
    length = pointer(view, np.int32)[0]
    ours, theirs = pointer(view, np.int64), pointer(other, np.int64)
    same = bool(ours[0] == theirs[0])
    if length <= INLINE_BYTES or not same:
        return same & bool(ours[1] == theirs[1])
    for start in range(0, length, 8):
        same &= text_word(view, buffers, start) == text_word(other, buffers, start)
    return same


@inline
def number_at(values: int, kind: int, row: int) -> np.uint64:
    """A fixed-width value's bits."""
    return np.uint64(pointer(values, np.uint32)[row] if kind == INT32 else pointer(values, np.uint64)[row])


@step
def hash_column(column: Ints, hashes: Words) -> None:
    """Fold a column into its rows' hashes."""
    values, validity, first, kind = column[VALUES], column[VALIDITY], column[OFFSET], column[TYPE]
    if kind != TEXT and not validity:  # The usual case, on its own so that it vectorises.
        for i in range(len(hashes)):
            hashes[i] = mix(hashes[i], number_at(values, kind, first + i))
        return
    for i in range(len(hashes)):
        if is_null(validity, first + i):
            hashes[i] = mix(hashes[i], NULL) + NULL
        elif kind == TEXT:
            hashes[i] = mix_text(hashes[i], values + 16 * (first + i), column[TEXT_BUFFERS])
        else:
            hashes[i] = mix(hashes[i], number_at(values, kind, first + i))


@kernel
def hash_rows(table: Ints, seed: int, hashes: Words) -> None:
    """Hash the rows of a table of column addresses."""
    for i in range(len(hashes)):
        hashes[i] = mix(NULL, np.uint64(seed))
    for column in range(len(table)):
        hash_column(table[column], hashes)


@kernel
def match_firsts(table: Ints, ids: Ids, firsts: Ids) -> bool:
    """Whether every row equals the first row with its id."""
    same = True
    for column in range(len(table)):
        values, validity, kind = table[column, VALUES], table[column, VALIDITY], table[column, TYPE]
        offset, buffers = table[column, OFFSET], table[column, TEXT_BUFFERS]
        if kind != TEXT and not validity:
            for i in range(len(ids)):
                same &= number_at(values, kind, offset + i) == number_at(
                    values, kind, offset + firsts[np.uint32(ids[i])]
                )
            continue
        for i in range(len(ids)):
            row, first = offset + i, offset + firsts[np.uint32(ids[i])]
            if is_null(validity, row) or is_null(validity, first):
                same &= is_null(validity, row) and is_null(validity, first)
            elif kind == TEXT:
                same &= same_text(values + 16 * row, values + 16 * first, buffers)
            else:
                same &= number_at(values, kind, row) == number_at(values, kind, first)
    return same
