"""From a path, glob, folder or URL to files and their bytes.

Start with `files.py`, which lists the files at a location. `folders.py` looks into a disk or a store, and `pipes.py`
copies what can be read only once. `choosing.py` keeps the files that make up the table, for which `commits.py` reads
Spark's own lists. `candidates.py` says which releases a path names. `streams.py` reads one file as text.

`lakes.py` finds the tables whose files only their own library may list. `delta.py` and `iceberg.py` each resolve one to
a `Snapshot`, which `snapshots.py` declares.
"""
