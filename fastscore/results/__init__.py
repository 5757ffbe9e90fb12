"""The result folder: its tables, its gates and its history, and how it is written, published and read.

Start with `kinds.py`, which says what a command declares about its results. `loading.py` and `result.py` read one,
`judging.py` applies its gates, and `publish.py` makes its folder appear whole or not at all. `display.py`
gives every result its repr and its HTML.
"""
