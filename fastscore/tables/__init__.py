"""From any source to pieces with clean keys, numeric counts and a known layout.

Start with `source.py`, which says what every kind of input has to provide. A table then goes through these stages:

1. `locating/` turns a path, glob, folder or URL into files, and a file into its bytes.
2. `formats/` opens those files, or a frame, as a `Source` that is read in pieces.
3. `columns/` settles what the values of each column mean, once for all the tables of a job.
4. `deriving/` keeps the lines that count, and adds the columns that flags derive from stored ones.
5. `arranging/` makes keys and counts of the columns, by map, time and category or by named variables.

`inputs.py` joins the first four stages, and is how every command opens its tables. `near_misses.py` explains why the
keys of two tables did not meet.
"""
