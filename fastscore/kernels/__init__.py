"""Numba kernels: buffers in, buffers out. No Polars and no I/O."""
