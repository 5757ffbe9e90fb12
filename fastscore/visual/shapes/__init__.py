"""Graph-theoretic scagnostics (Wilkinson, Anand and Grossman, 2005): nine numbers for a scatterplot's shape."""
