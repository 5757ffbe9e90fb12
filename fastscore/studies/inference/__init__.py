"""Whether statistical conclusions survive, after Hill et al."""
