"""The driver for a Spark cluster. Its tasks run the same functions as the local driver's threads.

Start with `driver.py`, which has the stages. `tasks.py` is what runs on the executors.
"""
