"""The lines that count, and the columns that flags derive from stored ones. Start with `derived.py`."""
