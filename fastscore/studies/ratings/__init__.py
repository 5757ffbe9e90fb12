"""A team's own ratings of private scatterplots: the plots that are shown, the files that come back, and their digest."""
