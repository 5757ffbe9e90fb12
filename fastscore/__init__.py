"""How much use is left in a differentially private release."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastscore.core.errors import FastscoreError, InputError

if TYPE_CHECKING:
    from fastscore import mechanisms, visual
    from fastscore.batch.running import score_batch
    from fastscore.diagnostics.diff.comparison import diff
    from fastscore.diagnostics.explain.explaining import explain
    from fastscore.engine.arrays import RowScores, row_score, score_arrays
    from fastscore.engine.scoring import score
    from fastscore.report.html.build import build_report
    from fastscore.results.result import Result, load
    from fastscore.studies.inference.running import inference
    from fastscore.studies.inference.study import Inference
    from fastscore.studies.privatizing import privatize
    from fastscore.studies.ratings.analysis import Ratings, ratings
    from fastscore.studies.ratings.page import build_rating_page
    from fastscore.studies.scatter.running import scatter
    from fastscore.studies.scatter.study import Scatter
    from fastscore.studies.sweep.running import sweep
    from fastscore.studies.sweep.study import Sweep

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
    "Inference": "studies.inference.study",
    "Ratings": "studies.ratings.analysis",
    "Result": "results.result",
    "RowScores": "engine.arrays",
    "Scatter": "studies.scatter.study",
    "Sweep": "studies.sweep.study",
    "build_rating_page": "studies.ratings.page",
    "build_report": "report.html.build",
    "diff": "diagnostics.diff.comparison",
    "explain": "diagnostics.explain.explaining",
    "inference": "studies.inference.running",
    "load": "results.result",
    "privatize": "studies.privatizing",
    "ratings": "studies.ratings.analysis",
    "row_score": "engine.arrays",
    "scatter": "studies.scatter.running",
    "score": "engine.scoring",
    "score_arrays": "engine.arrays",
    "score_batch": "batch.running",
    "sweep": "studies.sweep.running",
}


def __getattr__(name: str) -> Any:
    if name in ("mechanisms", "visual"):
        return import_module(f"fastscore.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastscore' has no attribute {name!r}")
    return getattr(import_module(f"fastscore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
