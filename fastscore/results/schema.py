"""The names in a result folder."""

from collections.abc import Sequence

FORMAT_VERSION = 1
SUMMARY = "summary.json"
MANIFEST = "_parts.json"

PARTS = ("jsd", "mpp", "bp", "rcp")
TOTALS = ("truth_total", "release_total")
CONFUSION = ("tp", "fp", "fn", "tn")
FITS = ("r2", "shifted_r2", "correlation")
ERRORS = ("n", "mae", "rmse", "mean_error", "mape", "malpe", "over_5_percent", "over_10_percent")
_SEGMENT = ("rows", "blind_rows", "score", *PARTS, *TOTALS, *CONFUSION)

# Each table's columns, after its keys.
TABLES = {
    "rows": ("score", *PARTS, *TOTALS, "tp", "fp", "fn", "blind"),
    "by_map": (*_SEGMENT, *FITS),
    "by_time": _SEGMENT,
    "by_category": (*TOTALS, *CONFUSION, *FITS),
    "by_category_time": TOTALS,
    "map_series": ("window", *FITS),
    "category_series": ("window", *FITS),
    "by_size": ("size_from", "size_to", "rows", "score", *ERRORS),
}

COVERAGE = ("truth_only_rows", "release_only_rows", "empty_rows", "blind_rows", "clipped_cells", "missing_cells")
_TREND = ("series", "undefined", "r2_mean", "r2_median", "shifted_r2_mean", "correlation_mean")
_SECTIONS = {
    "": ("rows", "categories", "score", "score_sum", "weighted_score", "combined_score"),
    "penalties.": PARTS,
    "confusion.": CONFUSION,
    "coverage.": COVERAGE,
    "trend.by_map.": _TREND,
    "trend.by_category.": _TREND,
    "errors.cells.": ERRORS,
    "errors.totals.": ERRORS,
    "errors.": ("spurious_rate", "drop_rate", "median_relative_error"),
}
# Every figure of a summary, and of each of its groups.
FIGURES = tuple(section + name for section, names in _SECTIONS.items() for name in names)


def stored_names(keys: Sequence[tuple[str, str]]) -> list[str]:
    """The name that each (role, name) is stored under: its own, unless a result column beside it has that."""
    taken = {column for table, columns in TABLES.items() if table != "by_size" for column in columns}
    one_category = sum(role == "category" for role, _ in keys) == 1
    if one_category:
        taken.add("category")
    own = {name for _, name in keys}
    stored = []
    for role, name in keys:
        chosen = name
        while chosen in taken or (chosen != name and chosen in own) or (role == "by" and chosen in TABLES["by_size"]):
            chosen = f"key_{chosen}"
        stored.append("category" if role == "category" and one_category else chosen)
        taken.add(stored[-1])
    return stored
