"""SDMetrics' own measures of copies and secrets. This file is run by the Python of `sdmetrics_pairs.installed_in`.

Its arguments are a measure, the truth's file, the release's, and two lists of columns. For `nearest` those are the
categorical and the numeric columns, and for `cap` the known and the secret ones. It prints its seconds and its figure.
"""

import json
import sys
import time

import pandas as pd
from sdmetrics.single_table import DisclosureProtection
from sdmetrics.single_table.privacy.dcr_utils import calculate_dcr


def nearest(real: pd.DataFrame, synthetic: pd.DataFrame, categorical: list[str], numeric: list[str]) -> float:
    """The median distance to the closest record."""
    columns = {name: {"sdtype": "categorical"} for name in categorical}
    columns |= {name: {"sdtype": "numerical"} for name in numeric}
    return calculate_dcr(synthetic, real, {"columns": columns}).median()


def cap(real: pd.DataFrame, synthetic: pd.DataFrame, known: list[str], secret: list[str]) -> float:
    """The correct attribution probability, in which a record without a match counts as 0."""
    return 1 - DisclosureProtection.compute_breakdown(real, synthetic, known, secret, "zero_cap")["cap_protection"]


if __name__ == "__main__":
    measure, truth, release, *columns = sys.argv[1:]
    start = time.perf_counter()
    tables = pd.read_parquet(truth), pd.read_parquet(release)
    figure = {"nearest": nearest, "cap": cap}[measure](*tables, *(names.split(",") for names in columns))
    print(json.dumps([time.perf_counter() - start, figure]))
