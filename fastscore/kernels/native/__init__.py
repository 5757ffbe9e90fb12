"""From a kernel's source to machine code, to the cache, and into a process.

Start with `functions.py`. Numba is imported only by `compiling.py`, `entry.py` and `plain.py`, and so only when a
kernel is missing from the cache: importing it takes longer than a small job does. The first two use its private parts,
and the third stands in for them if that fails.
"""
