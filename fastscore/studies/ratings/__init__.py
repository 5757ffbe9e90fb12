"""A team's own ratings of private scatterplots: the plots shown, the files that come back, and their digest.

Start with `page.py` for what raters see, and `analysis.py` for what becomes of their ratings.
"""
