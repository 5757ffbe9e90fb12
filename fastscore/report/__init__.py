"""The views of a score, and what the views of the other commands are built from.

Start with `terminal.py`, or with `html/build.py` for the page.
"""
