"""Synthetic records against real ones, on every column and pair of columns. Start with `running.py`."""
