"""From a path, glob, folder or URL to files and their bytes. Start with `files.py`."""
