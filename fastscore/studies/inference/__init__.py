"""A study of whether statistical conclusions survive, after Hill et al. Start with `study.py`."""
