"""The titles of measures, for a reader who has not met their keys."""

_SECTIONS = {
    "penalties": "Penalty",
    "confusion": "Cells",
    "coverage": "Coverage",
    "trend.by_map": "Trend of areas",
    "trend.by_category": "Trend of categories",
    "errors.cells": "Error of cells",
    "errors.totals": "Error of totals",
    "errors": "Long tail",
}
# These are only the measures that do not read well with spaces for their underscores.
_WORDS = {
    "score_sum": "sum of the scores",
    "jsd": "shares differ",
    "mpp": "false categories",
    "bp": "totals differ",
    "rcp": "ranks change",
    "tp": "kept",
    "fp": "made up",
    "fn": "lost",
    "tn": "rightly empty",
    "undefined": "series without r²",
    "r2_mean": "mean r²",
    "r2_median": "median r²",
    "shifted_r2_mean": "mean shifted r²",
    "correlation_mean": "mean correlation",
    "mae": "mean miss, count",
    "rmse": "root mean square",
    "mean_error": "bias, count",
    "mape": "mean miss, %",
    "malpe": "bias, %",
    "max_abs_error": "largest miss, count",
    "p90_abs_percent_error": "90th percentile of the miss, %",
    "cv": "coefficient of variation",
    "tvd": "total variation distance",
    "k_marginal": "k-marginal score",
    "k_marginal_by_map": "k-marginal score by map",
    "equivalent_sample": "equivalent sample, as a share",
    "new_record_share": "share that is no copy",
    "ms_ssim": "structural similarity",
    "apqe": "range query error",
    "emd": "earth mover's distance",
    "ks": "Kolmogorov-Smirnov distance",
    "scagnostics": "scagnostics distance",
}


def measure_title(key: str) -> str:
    """Return a measure's title, such as 'Penalty: ranks change' for `penalties.rcp`."""
    section, _, name = key.rpartition(".")
    if section.startswith("tables."):
        level, _, table = section.removeprefix("tables.").partition(".")
        section = f"{table} by {level}"
    words = _WORDS.get(name) or name.replace("_percent", "%").replace("_", " ")
    if section:
        return f"{_SECTIONS.get(section, section)}: {words}"
    return words[0].upper() + words[1:]
