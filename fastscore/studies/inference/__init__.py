"""Whether statistical conclusions survive, after Hill et al. Start with `study.py`."""
