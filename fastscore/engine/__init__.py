"""`score` and `score_arrays`: split, encode, cells, consumers, sink.

Start with `driver.py`, which has the stages of a run in order. `stage_runner.py` says how a stage is run, and
`consumers/dispatch.py` lists what is done with the cells.
"""
