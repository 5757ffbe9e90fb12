"""Synthetic records against real ones, on every column and pair of columns.

Start with `kind.py` and `computing.py`. The records are read once (`records.py`), and the truth settles each column's
levels (`settling.py`). The groups of `--by` are then taken many at a time (`batches.py`). Each marginal's cells are
counted (`counting.py`), added up into sums (`measuring.py`), and turned into figures (`figures.py`). `comparing.py`
does that for a release or a holdout, and `judging.py` adds what `disclosure/` and `findings/` have to say.
"""
