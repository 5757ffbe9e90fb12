"""What changed between two results, and which segments account for it. Start with `comparison.py`."""
