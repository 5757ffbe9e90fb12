"""Experiments on a truth: mechanisms × ε × repeats, their measures, and comparisons of them.

Each study has a folder, with its terminal view, page and script. The modules here are what they share: start with
`runner.py`, or with `privatizing.py` for one simulated release.
"""
