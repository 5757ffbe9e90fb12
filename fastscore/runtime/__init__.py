"""Memory and threads: pooled arrays, keys as integers, and the exchange that partitions and spills frames.

Start with `factorizing.py`, and then `exchange.py`. Nothing here knows what a score is.
"""
