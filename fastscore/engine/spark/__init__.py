"""Spark as the executors of `engine/cluster/`.

Start with `jobs.py`, which is the driver's side. `worker.py` is what Spark calls on each partition.
"""
