"""The result folder: its tables, its gates and its history, and how it is written, published and read.

Start with `result.py` for reading, and `publish.py` for how a folder appears whole or not at all.
"""
