"""A census release at every geographic level and on many tables.

Start with `kind.py`, and then follow `computing.py` into `cascade.py`.
"""
