"""One row, found in its tables and taken through the metric step by step. Start with `explaining.py`."""
