"""A Spark cluster as a pool. It runs the commands' own stages, and knows nothing of what they compute.

Start with `cluster.py`. `task.py` is what runs on the executors, and `runtime/sharing.py` says what comes back.
"""
