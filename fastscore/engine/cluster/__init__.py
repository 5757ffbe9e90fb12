"""A cluster as a pool. It runs the commands' own stages, and knows nothing of what they compute.

Start with `pool.py`, which is the driver's side, and `task.py`, which is the executors'. `executors.py` lists what they
ask of a cluster. `engine/spark/` provides that with Spark, and `in_process.py` provides it for tests, without Java.
"""
