"""Synthetic records against real ones, on every column and pair of columns. Start with `kind.py` and `computing.py`."""
