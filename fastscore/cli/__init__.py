"""The command line: one thin file a command. Heavy imports wait until a command runs.

Start with `main.py`, and then `score.py`. The flags come from `options.py`.
"""
