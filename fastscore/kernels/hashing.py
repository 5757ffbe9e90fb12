"""Hashing, comparing and copying the values of Arrow key columns: 4 bytes, 8 bytes, or text views."""

import numpy as np

from fastscore.kernels.columns import INT32, OFFSET, TEXT, TEXT_BUFFERS, TYPE, VALIDITY, VALUES
from fastscore.kernels.jit import Bytes, Ids, Ints, Words, inline, kernel, step
from fastscore.kernels.lanes import flat, pointer
from fastscore.kernels.packing import BLOCK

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
    if ours[1] == theirs[1] or length <= INLINE_BYTES or not same:
        return same & bool(ours[1] == theirs[1])
    for start in range(0, length, 8):
        same &= text_word(view, buffers, start) == text_word(other, buffers, start)
    return same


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
                same &= same_text(values + 16 * row, values + 16 * first, buffers)
            else:
                same &= number_at(values, kind, row) == number_at(values, kind, first)
    return same


@kernel
def copy_texts(column: Ints, lines: int, out: Bytes) -> None:
    """Write each text of a column without nulls after four bytes of its length, as Parquet's plain encoding has it."""
    end = np.uint64(0)
    for line in range(lines):
        view = column[VALUES] + 16 * (column[OFFSET] + line)
        fields = pointer(view, np.int32)
        is_inline = fields[0] <= INLINE_BYTES
        letters = view + 4 if is_inline else pointer(column[TEXT_BUFFERS], np.int64)[fields[2]] + fields[3]
        for address, size in ((view, 4), (letters, np.int64(fields[0]))):
            for i in range(np.uint64(size)):
                out[end + i] = pointer(address, np.uint8)[i]
            end += np.uint64(size)
