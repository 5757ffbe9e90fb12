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
    Measure("mae", "The mean absolute error.", "mean", "lower"),
    Measure("rmse", "The root of the mean squared error.", "derived", "lower"),
    Measure("mean_error", "The mean of the release less the truth.", "mean", "nearer 0"),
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
_ROWS = _named(_count("rows", "How many rows were scored.", "neither"))
_BLIND = _named(Measure("blind", "Whether no category reaches the threshold on either side.", "sum", "lower"))
_WINDOW = _named(_count("window", "Which run of the time axis, from 0.", "neither", "derived"))
_SIZES = _named(
    Measure("size_from", "The least true total of the class.", "derived", "neither"),
    Measure("size_to", "The least true total of the next class.", "derived", "neither"),
)
# A class may hold one row, and then its error beside the release gives the true total.
_CLASS_ERRORS = ERRORS | {name: ERRORS[name]._replace(reveals=True) for name in ("mae", "rmse", "mean_error")}
SEGMENT = _ROWS | _named(COVERAGE["blind_rows"]) | SCORE | PARTS | TOTALS | CONFUSION

# Each table's columns, after its keys.
TABLES = {
    "rows": SCORE | PARTS | TOTALS | PRESENCE | _BLIND,
    "by_map": SEGMENT | FITS,
    "by_time": SEGMENT,
    "by_category": TOTALS | CONFUSION | FITS,
    "by_category_time": TOTALS,
    "map_series": _WINDOW | FITS,
    "category_series": _WINDOW | FITS,
    "by_size": _SIZES | _ROWS | SCORE | _CLASS_ERRORS,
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
_RATES = _named(
    Measure("spurious_rate", "The share of the release's cells above 0 that the truth lacks.", "derived", "lower"),
    Measure("drop_rate", "The share of the truth's large cells that the release lacks.", "derived", "lower"),
    Measure("median_relative_error", "Over the release's cells above 0, within 1%.", "derived", "lower"),
)
_SECTIONS = {
    "": _HEADLINES,
    "penalties.": PARTS,
    "confusion.": CONFUSION,
    "coverage.": COVERAGE,
    "trend.by_map.": _TREND,
    "trend.by_category.": _TREND,
    "errors.cells.": ERRORS,
    "errors.totals.": ERRORS,
    "errors.": _RATES,
}

# By the names that gates give them: the figures of a summary and of each of its groups, and the tables' columns.
FIGURES = {section + name: own for section, measures in _SECTIONS.items() for name, own in measures.items()}
COLUMNS = {f"{table}.{name}": own for table, measures in TABLES.items() for name, own in measures.items()}


def reveals(field: str) -> bool:
    """Whether a figure or a column gives a true count away. One from a later version might."""
    measure = FIGURES.get(field) or COLUMNS.get(field)
    return measure is None or measure.reveals
