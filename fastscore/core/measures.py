"""The measures of `score`, on which other commands build theirs."""

from fastscore.core.catalogue import Measure, by_name, count

SCORE = by_name(Measure("score", "One less the penalties, from 0 to 1.", "mean", "higher"))
PARTS = by_name(
    Measure("jsd", "The Jensen-Shannon distance between the kept shares.", "mean", "lower"),
    Measure("mpp", "The penalty for categories that only the release keeps.", "mean", "lower"),
    Measure("bp", "The penalty for a total that is far off.", "mean", "lower"),
    Measure("rcp", "The penalty for categories that change their rank bin.", "mean", "lower"),
)
TOTALS = by_name(
    Measure("truth_total", "The sum of the true counts.", "sum", "neither", reveals=True),
    Measure("release_total", "The sum of the released counts, with negatives as 0.", "sum", "neither"),
)
PRESENCE = by_name(
    count("tp", "Cells above 0 on both sides.", "higher"),
    count("fp", "Cells above 0 in the release alone.", "lower"),
    count("fn", "Cells above 0 in the truth alone.", "lower"),
)
CONFUSION = PRESENCE | by_name(count("tn", "Cells above 0 on neither side.", "higher", "derived"))
FITS = by_name(
    Measure("r2", "The share of the truth's variation over time that the release has.", "derived", "higher"),
    Measure("shifted_r2", "The same, after the release is shifted to the truth's mean.", "derived", "higher"),
    Measure("correlation", "Pearson's correlation of the two sides over time.", "derived", "higher"),
)
ERRORS = by_name(
    count("n", "How many values were compared.", "neither"),
    # These may be of one row, and then the error beside the release gives the true count.
    Measure("mae", "The mean absolute error.", "mean", "lower", reveals=True),
    Measure("rmse", "The root of the mean squared error.", "derived", "lower", reveals=True),
    Measure("mean_error", "The mean of the release less the truth.", "mean", "nearer 0", reveals=True),
    Measure("mape", "The mean absolute percent error.", "mean", "lower"),
    Measure("malpe", "The mean signed percent error.", "mean", "nearer 0"),
    Measure("over_5_percent", "The share that is off by more than 5%.", "mean", "lower"),
    Measure("over_10_percent", "The share that is off by more than 10%.", "mean", "lower"),
)
COVERAGE = by_name(
    count("truth_only_rows", "Rows that only the truth lists.", "lower"),
    count("release_only_rows", "Rows that only the release lists.", "lower"),
    count("empty_rows", "Rows that are all 0 on both sides.", "lower"),
    count("clipped_cells", "Negative counts of the release, scored as 0.", "lower"),
    count("missing_cells", "Blank counts, scored as 0.", "lower"),
    count("blind_rows", "Rows in which no category reaches the threshold on either side.", "lower"),
)
_SEEN = by_name(
    Measure("seen_share", "The share of the truth's total in counts that the score keeps.", "derived", "higher")
)
WITHIN = (10, 25, 50)
# Of all the cells of some rows. They see the long tail, which the score does not.
TAIL = by_name(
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
SEGMENT_ERRORS = by_name(ERRORS["mae"]) | TAIL  # Only with `errors`.
_ROWS = by_name(count("rows", "How many rows were scored.", "neither"))
BLIND = by_name(Measure("blind", "Whether no category reaches the threshold on either side.", "sum", "lower"))
_WINDOW = by_name(count("window", "Which run of the time axis, from 0.", "neither", "derived"))
SIZES = by_name(
    Measure("size_from", "The least true total of the class.", "derived", "neither"),
    Measure("size_to", "The least true total of the next class.", "derived", "neither"),
)
SEGMENT = _ROWS | by_name(COVERAGE["blind_rows"]) | SCORE | PARTS | TOTALS | CONFUSION

# Each table's columns, after its keys.
TABLES = {
    "rows": SCORE | PARTS | TOTALS | PRESENCE | BLIND,
    "by_map": SEGMENT | FITS | SEGMENT_ERRORS,
    "by_time": SEGMENT | SEGMENT_ERRORS,
    "by_category": TOTALS | CONFUSION | FITS,
    "by_category_time": TOTALS,
    "map_series": _WINDOW | FITS,
    "category_series": _WINDOW | FITS,
    "by_size": SIZES | _ROWS | SCORE | ERRORS,
}

_HEADLINES = by_name(
    *_ROWS.values(),
    count("categories", "How many categories either table has.", "neither", "derived"),
    *SCORE.values(),
    Measure("score_sum", "The sum of the rows' scores.", "sum", "higher"),
    Measure("weighted_score", "The mean score, with rows weighted by their true totals.", "derived", "higher"),
    Measure("combined_score", "The score blended with the map segments' r2.", "derived", "higher"),
)
_TREND = by_name(
    count("series", "How many series there are.", "neither"),
    count("undefined", "Series whose truth is constant, so that they have no r2.", "lower"),
    Measure("r2_mean", "The mean r2 of the defined series.", "mean", "higher"),
    Measure("r2_median", "Their median r2.", "derived", "higher"),
    Measure("shifted_r2_mean", "Their mean shifted r2.", "mean", "higher"),
    Measure("correlation_mean", "The mean correlation, where it is defined.", "mean", "higher"),
)
_RATES = TAIL | by_name(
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

# The figures of a summary and of each of its groups, by the dotted fields that gates name.
FIGURES = {section + name: measure for section, measures in _SECTIONS.items() for name, measure in measures.items()}
