"""The same job done without fastscore, at the default settings of the metric."""
