"""Many releases in one run: the jobs file, what may be skipped, and the outcome.

Start with `running.py`.
"""
