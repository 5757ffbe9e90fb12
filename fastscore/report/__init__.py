"""Views of results: the terminal, and HTML."""
