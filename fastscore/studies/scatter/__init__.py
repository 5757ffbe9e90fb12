"""Whether a scatterplot survives, after Panavas et al."""
