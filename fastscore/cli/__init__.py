"""The command line: its commands are thin, and heavy imports wait until one runs.

Start with `main.py`. `judging.py` makes the command of every kind that judges a release, and each other command has a
file. The flags come from `core/flags.py` and `options.py`.
"""
