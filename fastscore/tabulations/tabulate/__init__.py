"""A census release at every geographic level and on many tables.

Start with `kind.py` and `computing.py`. Lines become cells in `reading.py`, by the profiles of `profiles.py`.
`cascade.py` sums those from each level to the next, `measuring.py` adds up their errors, and `finishing.py` turns the
sums into figures. `prepared.py` does the same for many releases of one truth.
"""
