"""A census release at every geographic level and on many tables. Start with `running.py`, and then `cascade.py`."""
