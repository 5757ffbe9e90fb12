"""From any source to pieces with clean keys, numeric counts and a known layout.

Start with `source.py`, which says what every format has to provide, and then `table.py`, which cleans a piece.
"""
