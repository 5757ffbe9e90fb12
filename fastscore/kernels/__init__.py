"""Numba kernels: buffers in, buffers out. No Polars and no I/O.

Start with `metric.py`, which reads like the definition of the score. `dense.py` and `sparse.py` apply it to many rows.
"""
