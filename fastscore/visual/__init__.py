"""How alike two binned scatterplots are. One file a measure: two grids in, a number out."""
