"""From typed columns to keys and counts. Start with `pair.py`, or with `variables.py` for named variables."""
