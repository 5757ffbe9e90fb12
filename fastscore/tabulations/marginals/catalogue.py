"""The measures and the tables of `marginals`."""

from fastscore.core.catalogue import Catalogue, Measure, Movement, NestedFigures, ResultTable, by_name, count

_K_MARGINAL = by_name(Measure("k_marginal", "1000 times one less the mean tvd of all pairs.", "mean", "higher"))
# A figure of the summary is the "sum" or the "mean" of the groups' figures. A "derived" one has a rule in `pooling.py`.
_OF_A_RELEASE = _K_MARGINAL | by_name(
    Measure("k_marginal_by_map", "The same, over the map column with each pair of the others.", "mean", "higher"),
    Measure("k_marginal_within_map", "The mean of the same within each segment of the map.", "mean", "higher"),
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
    Measure("impossible_share", "The share of the release's records that are in an impossible cell.", "mean", "lower"),
    Measure("worst_ks", "The largest ks of any column.", "derived", "lower"),
    Measure("worst_wasserstein", "The largest wasserstein of any column.", "derived", "lower"),
    count("findings", "How many faults chance does not explain.", "lower"),
    count("copying_findings", "How many of those are about copies or secrets.", "lower"),
)
_OF_USERS = by_name(
    count("truth", "How many people the truth has.", "neither", reveals=True),
    count("release", "How many the release has.", "neither"),
    Measure("records_ks", "The Kolmogorov-Smirnov distance of how many records each person has.", "mean", "lower"),
    Measure("transition_tvd", "The mean transition_tvd of the columns.", "mean", "lower"),
)
_OF_NEAREST = by_name(
    Measure("median", "The median distance from a release record to its nearest true one.", "mean", "neither"),
    Measure("p05", "The 5th percentile of that distance.", "mean", "neither"),
    Measure("truth_median", "The median distance from a true record to its nearest other one.", "mean", "neither"),
    Measure("truth_p05", "The 5th percentile of that distance.", "mean", "neither"),
    Measure("close_share", "The share of the release that is at most truth_p05 away.", "mean", "lower"),
    Measure("truth_close_share", "The same share of the truth.", "mean", "neither"),
    Measure("closer_share", "The share of the release that is nearer the truth than the holdout.", "mean", "lower"),
    Measure("expected_closer_share", "What that share is by chance.", "mean", "neither"),
)
_OF_A_SECRET = by_name(
    Measure("unique_in_truth", "The share of the truth whose known values no other record has.", "mean", "neither"),
    Measure("unique_in_both", "The share whose known values are unique in the release too.", "mean", "lower"),
    Measure("truth_disclosed", "The share whose secret the truth itself would give away.", "mean", "neither"),
    Measure("disclosed", "The share whose secret the release gives away.", "mean", "lower"),
    Measure("cap", "The chance that a guess from the release's matching records is right.", "mean", "lower"),
    Measure("baseline_cap", "The same for a guess from the secret's true shares alone.", "mean", "neither"),
    Measure("holdout_disclosed", "The share of the holdout whose secret the release gives away.", "mean", "neither"),
    Measure("holdout_cap", "The cap of the holdout's records.", "mean", "neither"),
)
DISCLOSURE = NestedFigures("disclosure", ("SECRET",), _OF_A_SECRET, briefly=("disclosed", "cap"))


def _under(section: str, measures: dict[str, Measure]) -> dict[str, Measure]:
    return {f"{section}.{name}": measure for name, measure in measures.items()}


_OF_A_SIDE = _OF_A_RELEASE | _under("users", _OF_USERS)
_OF_THE_HOLDOUT = {  # Its own size is as confidential as the truth's.
    field: measure._replace(better="neither", reveals=measure.reveals or field in ("release_records", "users.release"))
    for field, measure in _OF_A_SIDE.items()
}
_FIGURES = _OF_A_SIDE | _under("nearest", _OF_NEAREST) | _under("holdout", _OF_THE_HOLDOUT)

_TVD = Measure("tvd", "Half the sum of the differences between the two sides' shares.", "derived", "lower")
_KS = Measure("ks", "The Kolmogorov-Smirnov distance of one numeric column, before binning.", "derived", "lower")
_MARGINAL = by_name(
    count("way", "How many columns the marginal has.", "neither", "derived"),
    count("cells", "How many cells either side has.", "neither"),
    _TVD,
    Measure("pmse", "The mean squared error of the propensity to be synthetic.", "derived", "lower"),
    Measure("s_pmse", "The pmse over what it is expected to be for a correct synthesis.", "derived", "lower"),
    Measure("coverage", "The share of the truth's cells that the release has.", "derived", "higher"),
    Measure("truth_association", "Pearson's r of two numeric columns, or else Cramér's V.", "derived", "neither"),
    Measure("release_association", "The same in the release.", "derived", "neither"),
    _KS,
    Measure("expected_tvd", "About the tvd that a fresh sample would have.", "derived", "neither"),
    Measure("excess_tvd", "The tvd less that.", "derived", "lower"),
    Measure("max_share_error", "The largest difference between the two sides' shares of a cell.", "derived", "lower"),
    Measure("invented_share", "The share of the release in cells that the truth lacks.", "derived", "lower"),
)
_OF_NUMBERS = {
    "mean": "The mean",
    "sd": "The standard deviation",
    "p01": "The 1st percentile",
    "p50": "The median",
    "p99": "The 99th percentile",
    "zero_share": "The share of zeros",
}
OF_LEVELS = by_name(
    count("lost_levels", "How many levels of a categorical column only the truth has.", "lower", "derived"),
    count("new_levels", "How many only the release has.", "lower", "derived"),
)
OF_AMOUNTS = by_name(
    _KS,
    Measure("wasserstein", "The earth mover's distance of the numbers, over the truth's sd.", "derived", "lower"),
    Measure("outside_share", "The share of the release's numbers beyond the truth's range.", "derived", "lower"),
    *(
        Measure(f"{side}_{name}", f"{meaning} of the {side}'s numbers.", "derived", "neither", reveals=side == "truth")
        for side in ("truth", "release")
        for name, meaning in _OF_NUMBERS.items()
    ),
)
_COLUMN = (
    by_name(
        _TVD,
        Measure("truth_blank_share", "The share of the truth that is blank.", "derived", "neither", reveals=True),
        Measure("release_blank_share", "The same share of the release.", "derived", "neither"),
    )
    | OF_LEVELS
    | OF_AMOUNTS
    | by_name(
        Measure("transition_tvd", "The tvd of a level with that of the person's next record.", "derived", "lower")
    )
)
_IMPOSSIBLE = by_name(
    Measure("release_share", "The cell's share of the release.", "sum", "lower"),
    Measure("expected_share", "The product of its two levels' true shares.", "sum", "neither", reveals=True),
)
_DISTANCES = by_name(
    Measure("release_distance", "That percentile of the distances from the release.", "derived", "neither"),
    Measure("truth_distance", "The same of the distances within the truth.", "derived", "neither"),
)
HIDDEN_COPIES = "Copies hide in few columns, so judge the one that you choose alone before you publish it."
COPYING_FINDINGS = ("copies", "near-copies", "closer", "too-good", "disclosure")
FINDINGS = (
    *("outside", "lost-tail", "moved", "lost-level", "new-level", "share", "distribution", "new-combination"),
    *("combination", "relation", "records-per-person", "transitions", "empty", *COPYING_FINDINGS),
)
_FINDING = by_name(
    Measure("size", "Roughly the share of the records that it concerns.", "derived", "lower", reveals=True)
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
        "by_column": ResultTable(_COLUMN, ("column", "kind")),
        "distributions": ResultTable(_SHARES, ("column", "position", "level")),
        "impossible": ResultTable(_IMPOSSIBLE, ("columns", "cell"), may_be_empty=True),
        "distances": ResultTable(_DISTANCES, ("percentile",), needs="nearest"),
        "findings": ResultTable(_FINDING, ("finding", "columns", "text"), may_be_empty=True),
    },
    nested=(DISCLOSURE,),
)
