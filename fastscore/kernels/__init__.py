"""Numba kernels: buffers in, buffers out. No Polars and no I/O.

Start with `metric.py`, which reads like the definition of the score. `dense.py` and `sparse.py` apply it to many rows.
`jit.py` has the decorators, and `lanes.py` the vector type and the raw pointers.

Four habits recur:

- The caller allocates every array. A docstring gives an array's axes in brackets, as in `sums` [row, field].
- `flat(array)` is a pointer to an array's items, and is faster to index. So is an array with an unsigned index, as in
  `out[np.uint32(row)]`. Both skip Numba's test for a negative index.
- Hot loops add booleans, and join them with `&` and `|`, where a branch would be hard to predict. To append without a
  branch, they always write an item to the next place, and move on only if it is wanted. Such a list needs a spare
  place.
- In a formula, `t` and `r` are one cell's counts in the truth and in the release.
"""
