"""The measures and the tables of `marginals`."""

from fastscore.core.catalogue import Catalogue, Measure, Movement, ResultTable, by_name, count

_K_MARGINAL = by_name(Measure("k_marginal", "1000 times one less the mean tvd of all pairs.", "mean", "higher"))
# A figure of the summary is the "sum" or the "mean" of the groups' figures. A "derived" one has a rule in `pooling.py`.
_FIGURES = _K_MARGINAL | by_name(
    Measure("k_marginal_by_map", "The same, over the map column with each pair of the others.", "mean", "higher"),
    Measure(
        "equivalent_sample", "The largest sample of the truth that scores no better, as a share.", "derived", "higher"
    ),
    count("truth_unique", "How many whole records the truth has exactly once.", "neither", reveals=True),
    count("unique_matches", "How many of those the release has.", "lower", reveals=True),
    Measure("new_record_share", "The share of the release's records that the truth lacks.", "mean", "higher"),
    Measure(
        "truth_records",
        "How many records the truth has, or the sum of their weights.",
        "derived",
        "neither",
        reveals=True,
    ),
    Measure("release_records", "The same of the release.", "sum", "neither"),
)
_MARGINAL = by_name(
    count("way", "How many columns the marginal has.", "neither", "derived"),
    count("cells", "How many cells either side has.", "neither"),
    Measure("tvd", "Half the sum of the differences between the two sides' shares.", "derived", "lower"),
    Measure("pmse", "The mean squared error of the propensity to be synthetic.", "derived", "lower"),
    Measure("s_pmse", "The pmse over what it is expected to be for a correct synthesis.", "derived", "lower"),
    Measure("coverage", "The share of the truth's cells that the release has.", "derived", "higher"),
    Measure("truth_association", "Pearson's r of two numeric columns, or else Cramér's V.", "derived", "neither"),
    Measure("release_association", "The same in the release.", "derived", "neither"),
    Measure("ks", "The Kolmogorov-Smirnov distance of one numeric column, before binning.", "derived", "lower"),
)
_SHARES = by_name(
    Measure("truth_share", "The cell's share of the truth.", "sum", "neither", reveals=True),
    Measure("release_share", "The cell's share of the release.", "sum", "neither"),
)


CATALOGUE = Catalogue(
    figures=_FIGURES,
    tables={
        "by_marginal": ResultTable(_MARGINAL, ("columns", "way"), movement=Movement("Marginals, by their tvd", "tvd")),
        "by_map": ResultTable(_K_MARGINAL),
        "worst_cells": ResultTable(_SHARES, ("columns", "cell")),
    },
)
