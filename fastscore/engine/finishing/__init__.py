"""From the merged sums to the last tables and the summary. Start with `stages.py`."""
