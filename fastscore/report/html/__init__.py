"""A result as one offline HTML file, and the shell that every page shares.

Start with `build.py`. `page.py` renders and saves any page.
"""
