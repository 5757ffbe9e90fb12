"""Figures and their targets, and the page that shows them."""
