"""From a file or a frame to a source that is read in pieces. Start with `opening.py`."""
