"""Numba kernels: buffers in, buffers out. No Polars and no I/O.

Start with `metric.py`, which reads like the definition of the score. `dense.py` and `sparse.py` apply it to many rows.
`jit.py` has the decorators, and `lanes.py` the vector type and the raw pointers. `native/` compiles and caches.

A `@kernel` has one signature, which is its annotations, so `fastscore compile` can build it without running it.

- `Floats` has one axis, `Floats2` has two, and so on. `jit.py` lists the names. Every array must be C-contiguous.
- A named tuple has the types of its fields, and a scalar is an `int`, a `float` or a `bool`.
- A parameter called `out` is refused if it is read-only. No other is checked, though working space is written too.
- Arguments go by position, and one that does not fit raises a TypeError that names it.
- It returns None, a number or a plain tuple of numbers. It reports a fault in that way, and raises nothing.
- The annotations of a `@step` are only for the reader and for mypy.

Four habits recur:

- The caller allocates every array. A docstring gives an array's axes in brackets, as in `sums` [row, field].
- `flat(array)` is a pointer to an array's items, and is faster to index. So is an array with an unsigned index, as in
  `out[np.uint32(row)]`. Both skip Numba's test for a negative index.
- Hot loops add booleans, and join them with `&` and `|`, where a branch would be hard to predict. To append without a
  branch, they always write an item to the next place, and move on only if it is wanted. Such a list needs a spare
  place.
- In a formula, `t` and `r` are one cell's counts in the truth and in the release.
"""
