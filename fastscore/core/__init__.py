"""What every layer shares: errors, options, measures, config files and object stores. It imports no heavy library.

Start with `settings.py` and `catalogue.py`, which say how each option and each measure is declared once.
"""
