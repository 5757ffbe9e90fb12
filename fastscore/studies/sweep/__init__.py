"""Whether the counts survive, for each mechanism and ε. Start with `study.py`."""
