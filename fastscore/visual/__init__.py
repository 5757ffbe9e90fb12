"""Measures of how alike two binned scatterplots are.

A grid is laid out as `numpy.histogram2d` gives it: axis 0 is x.
"""

from fastscore.visual.grids import UndefinedMeasureError
from fastscore.visual.marginals import ks
from fastscore.visual.queries import apqe
from fastscore.visual.shapes.measures import grid_scagnostics, scagnostics, scagnostics_distance
from fastscore.visual.similarity import ms_ssim
from fastscore.visual.transport import emd
from fastscore.visual.utility import utility, utility_level

__all__ = [
    "UndefinedMeasureError",
    "apqe",
    "emd",
    "grid_scagnostics",
    "ks",
    "ms_ssim",
    "scagnostics",
    "scagnostics_distance",
    "utility",
    "utility_level",
]
