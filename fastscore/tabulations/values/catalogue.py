"""The measures and the tables of `values`."""

from fastscore.core.catalogue import Catalogue, Measure, Movement, NestedFigures, ResultTable, by_name, count

OF_PARTS = by_name(
    count("compared", "How many cells have a number on both sides.", "neither"),
    count("withheld", "How many cells have a number only in the truth.", "lower"),
    count("spurious", "How many cells have a number only in the release.", "lower"),
    Measure("withheld_rate", "The share of the truth's numbers that the release withholds.", "derived", "lower"),
    Measure("spurious_rate", "The share of the release's numbers that have no truth.", "derived", "lower"),
    Measure("mae", "The mean absolute error.", "mean", "lower", reveals=True),
    Measure("rmse", "The root mean squared error.", "derived", "lower", reveals=True),
    Measure("mean_error", "The mean of the release less the truth.", "mean", "nearer 0", reveals=True),
    Measure("max_abs_error", "The largest absolute error.", "derived", "lower", reveals=True),
    Measure("within", "The share of the cells whose error is within their tolerance.", "mean", "higher"),
    Measure("same_sign", "The share of the cells that have the same sign on both sides.", "mean", "higher"),
)
OF_VALUES = OF_PARTS | by_name(
    Measure("median_abs_error", "The median absolute error.", "derived", "lower", reveals=True),
    Measure("p95_abs_error", "The 95% margin of error that the release really has.", "derived", "lower", reveals=True),
    Measure("median_relative_error", "The median absolute error as a share of the truth's size.", "derived", "lower"),
    Measure("p95_relative_error", "The 95th percentile of the same.", "derived", "lower"),
    Measure("correlation", "Pearson's correlation of the release with the truth.", "derived", "higher"),
    Measure("r2_median", "The median r² of the series over time.", "derived", "higher"),
    Measure("top_overlap", "The mean share of a segment's true top list that the release's has.", "mean", "higher"),
    Measure("top_ndcg", "The mean discounted gain of the release's top list, over the true one's.", "mean", "higher"),
    Measure("inconsistent_rate", "The share of the parents that are not the sum of their lines.", "mean", "lower"),
    Measure("max_gap", "The largest difference between a parent and the sum of its lines.", "derived", "lower"),
)
_OF_CELLS = by_name(
    Measure("truth", "The true value.", "derived", "neither", reveals=True),
    Measure("release", "The published value.", "derived", "neither"),
    Measure("error", "The release less the truth.", "derived", "nearer 0", reveals=True),
    Measure("within", "Whether the error is within the cell's tolerance.", "derived", "higher"),
)

BY_VALUE = NestedFigures("values", ("NAME",), OF_VALUES, briefly=("withheld_rate", "mae", "mean_error", "within"))

CATALOGUE = Catalogue(
    figures={},
    tables={
        "cells": ResultTable(_OF_CELLS, ("value", "status")),
        "by_part": ResultTable(OF_PARTS, ("value", "part", "level"), movement=Movement("Parts, by their MAE", "mae")),
    },
    nested=(BY_VALUE,),
)
