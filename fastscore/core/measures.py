"""Every measure, declared once. Tables, summaries, gates, `diff` and sweeps all read this."""

from typing import Literal, NamedTuple

# How the values of the parts give that of the whole: added up, averaged over the rows, or worked out from other sums.
Merge = Literal["sum", "mean", "derived"]
Better = Literal["higher", "lower", "nearer 0", "neither"]


class Measure(NamedTuple):
    """A column of a result's table, or a figure of its summary."""

    name: str
    meaning: str
    merge: Merge
    better: Better
    reveals: bool = False  # Whether it gives a true count away, so that no log may show it.
    is_count: bool = False  # Whether it is stored as an integer.


def _count(name: str, meaning: str, better: Better, merge: Merge = "sum") -> Measure:
    return Measure(name, meaning, merge, better, is_count=True)


def _named(*measures: Measure) -> dict[str, Measure]:
    return {measure.name: measure for measure in measures}


SCORE = _named(Measure("score", "One less the penalties, from 0 to 1.", "mean", "higher"))
PARTS = _named(
    Measure("jsd", "The Jensen-Shannon distance between the kept shares.", "mean", "lower"),
    Measure("mpp", "The penalty for categories that only the release keeps.", "mean", "lower"),
    Measure("bp", "The penalty for a total that is far off.", "mean", "lower"),
    Measure("rcp", "The penalty for categories that change their rank bin.", "mean", "lower"),
)
TOTALS = _named(
    Measure("truth_total", "The sum of the true counts.", "sum", "neither", reveals=True),
    Measure("release_total", "The sum of the released counts, with negatives as 0.", "sum", "neither"),
)
PRESENCE = _named(
    _count("tp", "Cells above 0 on both sides.", "higher"),
    _count("fp", "Cells above 0 in the release alone.", "lower"),
    _count("fn", "Cells above 0 in the truth alone.", "lower"),
)
CONFUSION = PRESENCE | _named(_count("tn", "Cells above 0 on neither side.", "higher", "derived"))
FITS = _named(
    Measure("r2", "The share of the truth's variation over time that the release has.", "derived", "higher"),
    Measure("shifted_r2", "The same, after the release is shifted to the truth's mean.", "derived", "higher"),
    Measure("correlation", "Pearson's correlation of the two sides over time.", "derived", "higher"),
)
ERRORS = _named(
    _count("n", "How many values were compared.", "neither"),
    # These may be of one row, and then the error beside the release gives the true count.
    Measure("mae", "The mean absolute error.", "mean", "lower", reveals=True),
    Measure("rmse", "The root of the mean squared error.", "derived", "lower", reveals=True),
    Measure("mean_error", "The mean of the release less the truth.", "mean", "nearer 0", reveals=True),
    Measure("mape", "The mean absolute percent error.", "mean", "lower"),
    Measure("malpe", "The mean signed percent error.", "mean", "nearer 0"),
    Measure("over_5_percent", "The share that is off by more than 5%.", "mean", "lower"),
    Measure("over_10_percent", "The share that is off by more than 10%.", "mean", "lower"),
)
COVERAGE = _named(
    _count("truth_only_rows", "Rows that only the truth lists.", "lower"),
    _count("release_only_rows", "Rows that only the release lists.", "lower"),
    _count("empty_rows", "Rows that are all 0 on both sides.", "lower"),
    _count("clipped_cells", "Negative counts of the release, scored as 0.", "lower"),
    _count("missing_cells", "Blank counts, scored as 0.", "lower"),
    _count("blind_rows", "Rows in which no category reaches the threshold on either side.", "lower"),
)
_SEEN = _named(
    Measure("seen_share", "The share of the truth's total in counts that the score keeps.", "derived", "higher")
)
WITHIN = (10, 25, 50)
# Of all the cells of some rows. They see the long tail, which the score does not.
TAIL = _named(
    Measure("overlap", "The sum of the smaller of each cell's counts, over that of the larger.", "derived", "higher"),
    Measure("spurious_rate", "The share of the release's cells above 0 that the truth lacks.", "derived", "lower"),
    Measure("drop_rate", "The share of the truth's large cells that the release lacks.", "derived", "lower"),
    *(
        Measure(
            f"within_{size}_percent",
            f"The share of the release's cells above 0 that are off by less than {size}%.",
            "derived",
            "higher",
        )
        for size in WITHIN
    ),
)
SEGMENT_ERRORS = _named(ERRORS["mae"]) | TAIL  # Only with `errors`.
_ROWS = _named(_count("rows", "How many rows were scored.", "neither"))
_BLIND = _named(Measure("blind", "Whether no category reaches the threshold on either side.", "sum", "lower"))
_WINDOW = _named(_count("window", "Which run of the time axis, from 0.", "neither", "derived"))
_SIZES = _named(
    Measure("size_from", "The least true total of the class.", "derived", "neither"),
    Measure("size_to", "The least true total of the next class.", "derived", "neither"),
)
SEGMENT = _ROWS | _named(COVERAGE["blind_rows"]) | SCORE | PARTS | TOTALS | CONFUSION

# Each table's columns, after its keys.
TABLES = {
    "rows": SCORE | PARTS | TOTALS | PRESENCE | _BLIND,
    "by_map": SEGMENT | FITS | SEGMENT_ERRORS,
    "by_time": SEGMENT | SEGMENT_ERRORS,
    "by_category": TOTALS | CONFUSION | FITS,
    "by_category_time": TOTALS,
    "map_series": _WINDOW | FITS,
    "category_series": _WINDOW | FITS,
    "by_size": _SIZES | _ROWS | SCORE | ERRORS,
}

_HEADLINES = _named(
    *_ROWS.values(),
    _count("categories", "How many categories either table has.", "neither", "derived"),
    *SCORE.values(),
    Measure("score_sum", "The sum of the rows' scores.", "sum", "higher"),
    Measure("weighted_score", "The mean score, with rows weighted by their true totals.", "derived", "higher"),
    Measure("combined_score", "The score blended with the map segments' r2.", "derived", "higher"),
)
_TREND = _named(
    _count("series", "How many series there are.", "neither"),
    _count("undefined", "Series whose truth is constant, so that they have no r2.", "lower"),
    Measure("r2_mean", "The mean r2 of the defined series.", "mean", "higher"),
    Measure("r2_median", "Their median r2.", "derived", "higher"),
    Measure("shifted_r2_mean", "Their mean shifted r2.", "mean", "higher"),
    Measure("correlation_mean", "The mean correlation, where it is defined.", "mean", "higher"),
)
_RATES = TAIL | _named(
    Measure("top_drop_rate", "The share of the truth's very largest cells that the release lacks.", "derived", "lower"),
    Measure("median_relative_error", "Over the release's cells above 0, within 1%.", "derived", "lower"),
)
_SECTIONS = {
    "": _HEADLINES,
    "penalties.": PARTS,
    "confusion.": CONFUSION,
    "coverage.": COVERAGE | _SEEN,
    "trend.by_map.": _TREND,
    "trend.by_category.": _TREND,
    "errors.cells.": ERRORS,
    "errors.totals.": ERRORS,
    "errors.": _RATES,
}

# By the names that gates give them: the figures of a summary and of each of its groups, and the tables' columns.
FIGURES = {section + name: own for section, measures in _SECTIONS.items() for name, own in measures.items()}

# `tabulate`
_LARGEST_ERROR = _named(Measure("max_abs_error", "The largest absolute error.", "derived", "lower", reveals=True))
CELL_ERRORS = (
    ERRORS
    | _LARGEST_ERROR
    | _named(
        Measure("cv", "100 times the rmse, over the mean truth.", "derived", "lower"),
        Measure(
            "p90_abs_percent_error",
            "The 90th percentile of the absolute percent errors, within 1%.",
            "derived",
            "lower",
        ),
    )
)
TABULATED = (
    _named(
        _count("areas", "How many areas the level has.", "neither"),
        _count("cells", "How many cells the table has.", "neither", "derived"),
        Measure("score", "The mean row score of the areas in which either side has a count above 0.", "mean", "higher"),
        Measure(
            "tvd", "Half the sum of the differences between the two sides' shares of their totals.", "derived", "lower"
        ),
        Measure(
            "largest_share_within",
            "Of the areas of 500 or more, the share whose largest released cell has a share within 0.05 of its "
            "true one.",
            "mean",
            "higher",
        ),
    )
    | CELL_ERRORS
    | _named(Measure("blind_share", "The share of the scored areas that are blind.", "mean", "lower"))
)

# `marginals`
_K_MARGINAL = _named(Measure("k_marginal", "1000 times one less the mean tvd of all pairs.", "derived", "higher"))
_SYNTHETIC = _K_MARGINAL | _named(
    Measure("k_marginal_by_map", "The same, over the map column with each pair of the others.", "derived", "higher"),
    Measure(
        "equivalent_sample", "The largest sample of the truth that scores no better, as a share.", "derived", "higher"
    ),
    Measure("truth_unique", "How many whole records the truth has exactly once.", "sum", "neither", True, True),
    Measure("unique_matches", "How many of those the release has.", "sum", "lower", True, True),
    Measure("new_record_share", "The share of the release's records that the truth lacks.", "derived", "higher"),
    Measure("truth_records", "How many records the truth has, or the sum of their weights.", "sum", "neither", True),
    Measure("release_records", "The same of the release.", "sum", "neither"),
)
_MARGINAL = _named(
    _count("way", "How many columns the marginal has.", "neither", "derived"),
    _count("cells", "How many cells either side has.", "neither"),
    Measure("tvd", "Half the sum of the differences between the two sides' shares.", "derived", "lower"),
    Measure("pmse", "The mean squared error of the propensity to be synthetic.", "derived", "lower"),
    Measure("s_pmse", "The pmse over what it is expected to be for a correct synthesis.", "derived", "lower"),
    Measure("coverage", "The share of the truth's cells that the release has.", "derived", "higher"),
    Measure("truth_association", "Pearson's r of two numeric columns, or else Cramér's V.", "derived", "neither"),
    Measure("release_association", "The same in the release.", "derived", "neither"),
    Measure("ks", "The Kolmogorov-Smirnov distance of one numeric column, before binning.", "derived", "lower"),
)
_SHARES = _named(
    Measure("truth_share", "The cell's share of the truth.", "sum", "neither", reveals=True),
    Measure("release_share", "The cell's share of the release.", "sum", "neither"),
)


class Catalogue(NamedTuple):
    """What one command's results hold."""

    figures: dict[str, Measure]  # Of the summary.
    tables: dict[str, dict[str, Measure]]
    labels: dict[str, tuple[str, ...]]  # The columns of a table that name its lines, beside the user's own keys.
    headline: str

    @property
    def columns(self) -> dict[str, Measure]:
        """The tables' columns, by the names that gates give them."""
        return {f"{table}.{name}": own for table, measures in self.tables.items() for name, own in measures.items()}


CATALOGUES = {
    "score": Catalogue(
        FIGURES, TABLES, {"map_series": ("window",), "category_series": ("window",), "by_size": ("size_from",)}, "score"
    ),
    "tabulate": Catalogue(
        _named(Measure("score", "The lowest score of any level and table.", "derived", "higher")),
        {
            "by_table": TABULATED,
            "by_cell": CELL_ERRORS,
            "by_size": _named(_SIZES["size_from"]) | CELL_ERRORS,
            "by_area": TOTALS | SCORE | _LARGEST_ERROR | _BLIND,
        },
        {
            "by_table": ("level", "table"),
            "by_cell": ("level", "table", "cell"),
            "by_size": ("level", "table", "cell", "size_from"),
            "by_area": ("level", "table", "area"),
        },
        "score",
    ),
    "marginals": Catalogue(
        _SYNTHETIC,
        {"by_marginal": _MARGINAL, "by_map": _K_MARGINAL, "worst_cells": _SHARES},
        {"by_marginal": ("columns", "way"), "worst_cells": ("columns", "cell")},
        "k_marginal",
    ),
}
ALL_TABLES = tuple(dict.fromkeys(table for own in CATALOGUES.values() for table in own.tables))
_REVEALS = {
    name.rpartition(".")[2]: measure.reveals
    for own in CATALOGUES.values()
    for name, measure in (own.figures | own.columns).items()
}


def reveals(field: str) -> bool:
    """Whether a figure or a column gives a true count away. One from a later version might."""
    return _REVEALS.get(field.rpartition(".")[2], True)
