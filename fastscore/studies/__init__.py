"""Experiments on a truth: mechanisms × ε × repeats, their measures, and comparisons of them."""
