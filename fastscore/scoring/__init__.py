"""`score`: counts by place, time and category. Start with `kind.py`. The engine does the work."""
