"""How much use is left in a differentially private release."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastscore.errors import FastscoreError, InputError

if TYPE_CHECKING:
    from fastscore import mechanisms, visual
    from fastscore.arrays import RowScores, row_score, score_arrays
    from fastscore.batch.running import score_batch
    from fastscore.explaining import explain
    from fastscore.report.html.build import build_report
    from fastscore.report.html.rating import build_rating_page
    from fastscore.results.comparison import diff
    from fastscore.results.result import Result, load
    from fastscore.scoring import score
    from fastscore.studies.inference.study import Inference
    from fastscore.studies.privatizing import privatize
    from fastscore.studies.ratings.analysis import Ratings, ratings
    from fastscore.studies.scatter.study import Scatter
    from fastscore.studies.sweeping import Sweep
    from fastscore.sweeps import inference, scatter, sweep

__version__ = "0.1.0"
__all__ = [
    "FastscoreError",
    "Inference",
    "InputError",
    "Ratings",
    "Result",
    "RowScores",
    "Scatter",
    "Sweep",
    "build_rating_page",
    "build_report",
    "diff",
    "explain",
    "inference",
    "load",
    "mechanisms",
    "privatize",
    "ratings",
    "row_score",
    "scatter",
    "score",
    "score_arrays",
    "score_batch",
    "sweep",
    "visual",
]

# Polars and Numba are imported with the first name that needs them.
_HOMES = {
    "Result": "results.result",
    "RowScores": "arrays",
    "build_report": "report.html.build",
    "diff": "results.comparison",
    "explain": "explaining",
    "load": "results.result",
    "row_score": "arrays",
    "score": "scoring",
    "score_arrays": "arrays",
    "score_batch": "batch.running",
    "privatize": "studies.privatizing",
    "Sweep": "studies.sweeping",
    "sweep": "sweeps",
    "Scatter": "studies.scatter.study",
    "scatter": "sweeps",
    "Inference": "studies.inference.study",
    "inference": "sweeps",
    "build_rating_page": "report.html.rating",
    "Ratings": "studies.ratings.analysis",
    "ratings": "studies.ratings.analysis",
}


def __getattr__(name: str) -> Any:
    if name in ("mechanisms", "visual"):
        return import_module(f"fastscore.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastscore' has no attribute {name!r}")
    return getattr(import_module(f"fastscore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
