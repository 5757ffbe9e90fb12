"""`values`: published medians, sums, changes and top lists, judged cell by cell.

Start with `computing.py`. Both sides are opened (`sides.py`) and read into an exchange of cells (`reading.py`). A truth
of records is first worked into cells (`records.py`). Each partition's cells are then paired (`pairing.py`) and compared
(`comparing.py`). What needs other partitions too goes through exchanges of its own: `parts.py`, `tops.py`, `nests.py`.
"""
