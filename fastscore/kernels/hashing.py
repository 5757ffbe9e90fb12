"""Hashing and comparing the values of Arrow key columns: 4 bytes, 8 bytes, or text views."""

import numpy as np

from fastscore.kernels.columns import INT32, OFFSET, TEXT, TEXT_BUFFERS, TYPE, VALIDITY, VALUES
from fastscore.kernels.jit import Ids, Ints, Words, inline, kernel, step
from fastscore.kernels.lanes import flat, pointer, prefetch
from fastscore.kernels.packing import BLOCK
from fastscore.kernels.texts import INLINE_BYTES, TEXTS_AHEAD, ask_for, is_null, letters_of, same_words, word_at

NULL = np.uint64(0x5851F42D4C957F2D)
_ODD, _HALF = np.uint64(0xD6E8FEB86659FD93), np.uint64(32)


@inline
def mix(state: np.uint64, word: np.uint64) -> np.uint64:
    """Fold a word into a hash."""
    state = (state ^ word) * _ODD
    state = (state ^ state >> _HALF) * _ODD
    return state ^ state >> _HALF


@inline
def mix_text(state: np.uint64, view: int, buffers: int) -> np.uint64:
    """Fold a text into a hash."""
    length, state = pointer(view, np.int32)[0], mix(state, pointer(view, np.uint64)[0])
    if length <= INLINE_BYTES:
        return mix(state, pointer(view, np.uint64)[1])
    letters = letters_of(view, buffers)
    for start in range(0, length, 8):
        state = mix(state, np.uint64(word_at(letters, length, start)))
    return state


@inline
def same_text(view: int, other: int, buffers: int) -> bool:
    """Whether two views spell the same."""
    length = pointer(view, np.int32)[0]
    ours, theirs = pointer(view, np.int64), pointer(other, np.int64)
    same = bool(ours[0] == theirs[0])
    if ours[1] == theirs[1] or length <= INLINE_BYTES or not same:
        return same & bool(ours[1] == theirs[1])
    return same_words(letters_of(view, buffers), letters_of(other, buffers), length)


@inline
def number_at(values: int, kind: int, row: int) -> np.uint64:
    """A fixed-width value's bits."""
    return np.uint64(pointer(values, np.uint32)[row] if kind == INT32 else pointer(values, np.uint64)[row])


@step
def hash_block(table: Ints, seed: int, start: int, out: Words) -> None:
    """Hash as many rows as `out` has, from row `start` of a table of column addresses."""
    hashes = flat(out)
    for i in range(len(out)):
        hashes[i] = mix(NULL, np.uint64(seed))
    for column in range(len(table)):
        values, validity, kind = table[column, VALUES], table[column, VALIDITY], table[column, TYPE]
        first = table[column, OFFSET] + start
        if kind != TEXT and not validity:  # The usual case, on its own so that it vectorises.
            for i in range(len(out)):
                hashes[i] = mix(hashes[i], number_at(values, kind, first + i))
            continue
        for i in range(len(out)):
            if is_null(validity, first + i):
                hashes[i] = mix(hashes[i], NULL) + NULL
            elif kind == TEXT:
                ask_for(table[column], start + min(i + TEXTS_AHEAD, len(out) - 1))
                hashes[i] = mix_text(hashes[i], values + 16 * (first + i), table[column, TEXT_BUFFERS])
            else:
                hashes[i] = mix(hashes[i], number_at(values, kind, first + i))


@kernel
def hash_rows(table: Ints, seed: int, hashes: Words) -> None:
    """Write the hash of each row of a table of column addresses."""
    for start in range(0, len(hashes), BLOCK):
        hash_block(table, seed, start, hashes[start : start + BLOCK])


@kernel
def hash_to_buckets(table: Ints, seed: int, bits: int, block: Words, buckets: Ids) -> None:
    """Write the lowest bits of each row's hash. `block` is room for BLOCK words."""
    for start in range(0, len(buckets), BLOCK):
        lines = min(BLOCK, len(buckets) - start)
        hash_block(table, seed, start, block[:lines])
        for i in range(lines):
            flat(buckets)[start + i] = flat(block)[i] & np.uint64((1 << bits) - 1)


@kernel
def find_runs(column: Ints, ids: Ids, firsts: Ids) -> int:
    """Number the runs of equal texts in a column without nulls. Returns how many there are, or -1 for too many.

    `ids` is [line], and `firsts` [run] gets the line at which each begins.
    """
    views, count = column[VALUES] + 16 * column[OFFSET], 0
    for i in range(len(ids)):
        if i == 0 or not same_text(views + 16 * i, views + 16 * (i - 1), column[TEXT_BUFFERS]):
            if count == len(firsts) or 2 * count > i + 1024:
                return -1
            firsts[count] = i
            count += 1
        ids[i] = count - 1
    return count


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
                prefetch(pointer(values, np.int64), 2 * (offset + firsts[ids[min(i + TEXTS_AHEAD, len(ids) - 1)]]))
                same &= same_text(values + 16 * row, values + 16 * first, buffers)
            else:
                same &= number_at(values, kind, row) == number_at(values, kind, first)
    return same
