"""What a reader may want from a scatterplot, after Panavas et al., and what it means for a release to preserve it."""

TASKS: dict[str, str] = {
    "clusters": "Each cluster of the truth can be seen in the release, where it belongs, and no new one appears.",
    "correlation": "The two variables look as strongly related as in the truth, whether along a line or a curve.",
    "distribution": "The points are spread as in the truth: the same shapes show, and the same parts are dense.",
}
