"""How much use is left in a differentially private release."""

from importlib import import_module
from typing import TYPE_CHECKING

from fastscore.core.errors import FastscoreError, GateError, InputError
from fastscore.core.version import VERSION

if TYPE_CHECKING:
    from fastscore import mechanisms, visual
    from fastscore.batch.outcome import BatchOutcome, JobOutcome
    from fastscore.batch.running import score_batch
    from fastscore.diagnostics.check.checking import Findings, check
    from fastscore.diagnostics.diff.changes import Comparison
    from fastscore.diagnostics.diff.comparison import diff
    from fastscore.diagnostics.explain.explaining import explain
    from fastscore.diagnostics.explain.steps import Explanation
    from fastscore.diagnostics.reporting.building import build_report
    from fastscore.engine.arrays import RowScores, row_score, score_arrays
    from fastscore.report.html.page import Page
    from fastscore.results.history import history
    from fastscore.results.loading import load
    from fastscore.results.result import Result
    from fastscore.results.summary import Summary, Verdict
    from fastscore.scoring.running import score
    from fastscore.studies.inference.running import inference
    from fastscore.studies.inference.study import Inference
    from fastscore.studies.privatizing import Privatized, privatize
    from fastscore.studies.ratings.analysis import Ratings, ratings
    from fastscore.studies.ratings.page import build_rating_page
    from fastscore.studies.scatter.running import scatter
    from fastscore.studies.scatter.study import Scatter
    from fastscore.studies.sweep.running import sweep
    from fastscore.studies.sweep.study import Sweep
    from fastscore.tabulations.marginals.result import Marginals
    from fastscore.tabulations.marginals.running import marginals
    from fastscore.tabulations.tabulate.result import Tabulation
    from fastscore.tabulations.tabulate.running import tabulate
    from fastscore.tabulations.values.result import Values
    from fastscore.tabulations.values.running import values

__version__ = VERSION
__all__ = [
    "BatchOutcome",
    "Comparison",
    "Explanation",
    "FastscoreError",
    "Findings",
    "GateError",
    "Inference",
    "InputError",
    "JobOutcome",
    "Marginals",
    "Page",
    "Privatized",
    "Ratings",
    "Result",
    "RowScores",
    "Scatter",
    "Summary",
    "Sweep",
    "Tabulation",
    "Values",
    "Verdict",
    "build_rating_page",
    "build_report",
    "check",
    "diff",
    "explain",
    "history",
    "inference",
    "load",
    "marginals",
    "mechanisms",
    "privatize",
    "ratings",
    "row_score",
    "scatter",
    "score",
    "score_arrays",
    "score_batch",
    "sweep",
    "tabulate",
    "values",
    "visual",
]

# Polars and Numba are imported with the first name that needs them.
_HOMES = {
    "BatchOutcome": "batch.outcome",
    "Comparison": "diagnostics.diff.changes",
    "Explanation": "diagnostics.explain.steps",
    "Findings": "diagnostics.check.checking",
    "Inference": "studies.inference.study",
    "JobOutcome": "batch.outcome",
    "Marginals": "tabulations.marginals.result",
    "Page": "report.html.page",
    "Privatized": "studies.privatizing",
    "Ratings": "studies.ratings.analysis",
    "Result": "results.result",
    "RowScores": "engine.arrays",
    "Scatter": "studies.scatter.study",
    "Summary": "results.summary",
    "Sweep": "studies.sweep.study",
    "Tabulation": "tabulations.tabulate.result",
    "Values": "tabulations.values.result",
    "Verdict": "results.summary",
    "build_rating_page": "studies.ratings.page",
    "build_report": "diagnostics.reporting.building",
    "check": "diagnostics.check.checking",
    "diff": "diagnostics.diff.comparison",
    "explain": "diagnostics.explain.explaining",
    "history": "results.history",
    "inference": "studies.inference.running",
    "load": "results.loading",
    "marginals": "tabulations.marginals.running",
    "privatize": "studies.privatizing",
    "ratings": "studies.ratings.analysis",
    "row_score": "engine.arrays",
    "scatter": "studies.scatter.running",
    "score": "scoring.running",
    "score_arrays": "engine.arrays",
    "score_batch": "batch.running",
    "sweep": "studies.sweep.running",
    "tabulate": "tabulations.tabulate.running",
    "values": "tabulations.values.running",
}


if not TYPE_CHECKING:  # Or a checker would take any misspelt name for a real one.

    def __getattr__(name: str) -> object:
        if name in ("mechanisms", "visual"):
            return import_module(f"fastscore.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'fastscore' has no attribute {name!r}")
        return getattr(import_module(f"fastscore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
