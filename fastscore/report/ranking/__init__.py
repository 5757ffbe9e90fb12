"""The groups of `--by` side by side, as the terminal, the page and the workbook lead with them.

Start with `ranking.py`. Each kind says what is particular to it in a subclass of the `Ranker` in `ranker.py`.
"""
