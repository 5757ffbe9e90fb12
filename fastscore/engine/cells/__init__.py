"""From two tables to their paired cells. Start with `reading.py`, and then `pairing.py`."""
