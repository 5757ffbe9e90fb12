"""From a path, glob, folder or URL to files and their bytes.

Start with `files.py`, which lists the files at a location. `choosing.py` keeps those that make up the table, and
`streams.py` reads one of them as text. `lakes.py` deals with tables whose files only their own library may list.
"""
