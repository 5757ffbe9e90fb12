"""A study of whether a scatterplot survives, after Panavas et al. Start with `study.py`."""
