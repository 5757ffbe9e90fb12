"""`score` and `score_arrays`: split, encode, cells, consumers, sink.

Start with `scoring.py`, and follow a run through `local.py`. `consumers.py` lists what is done with the cells.
"""
