"""A team's own ratings of private scatterplots: the plots shown, the files that come back, and their digest."""
