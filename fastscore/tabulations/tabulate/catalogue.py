"""The measures and the tables of `tabulate`."""

from fastscore.core.catalogue import Catalogue, Measure, Movement, NestedFigures, ResultTable, by_name, count
from fastscore.core.measures import BLIND, ERRORS, SCORE, SIZES, TOTALS

_LARGEST_ERROR = by_name(Measure("max_abs_error", "The largest absolute error.", "derived", "lower", reveals=True))
CELL_ERRORS = (
    ERRORS
    | _LARGEST_ERROR
    | by_name(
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
    by_name(
        count("areas", "How many areas the level has.", "neither"),
        count("cells", "How many cells the table has.", "neither", "derived"),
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
    | by_name(Measure("blind_share", "The share of the scored areas that are blind.", "mean", "lower"))
)

BY_LEVEL_AND_TABLE = NestedFigures("tables", ("LEVEL", "TABLE"), TABULATED, briefly=("score", "mae"))

CATALOGUE = Catalogue(
    figures=by_name(Measure("score", "The lowest score of any level and table.", "derived", "higher")),
    tables={
        "by_table": ResultTable(TABULATED, ("level", "table")),
        "by_cell": ResultTable(
            CELL_ERRORS, ("level", "table", "cell"), movement=Movement("Cells, by their MAE", "mae")
        ),
        "by_size": ResultTable(by_name(SIZES["size_from"]) | CELL_ERRORS, ("level", "table", "cell", "size_from")),
        "by_area": ResultTable(
            TOTALS | SCORE | _LARGEST_ERROR | BLIND,
            ("level", "table", "area"),
            movement=Movement("Areas, by their largest error", "max_abs_error"),
        ),
    },
    nested=(BY_LEVEL_AND_TABLE,),
)
