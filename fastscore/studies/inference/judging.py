"""A release's answers against the truth's."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import branch
from fastscore.runtime.pool import Pool
from fastscore.studies import comparisons
from fastscore.studies.inference.importance import importances, ranking
from fastscore.studies.inference.questions import Question, Questions
from fastscore.studies.inference.regression import Fit, regress

Z_95 = float(special.ndtri(0.975))
TYPE_I, TYPE_II, REVERSED = "type_i", "type_ii", "reversed"


class SeededRelease(NamedTuple):
    """A release's table, and the seed of the trees that rank its predictors."""

    counts: Floats
    tree_seed: np.random.SeedSequence


def _estimates(side: str, fit: Fit, alpha: float) -> dict[str, Any]:
    with np.errstate(over="ignore"):
        ratio, low, high = (np.exp(fit.log_odds_ratio + z * fit.standard_error) for z in (0, -Z_95, Z_95))
    figures = {"odds_ratio": ratio, "p": fit.p, "low": low, "high": high, "significant": fit.significant(alpha)}
    return {f"{side}_{name}": values for name, values in figures.items()}


class InferenceJudge:
    """Holds the truth's answers. Any thread may call it."""

    def __init__(self, questions: Questions, seed: int, other_seeds: int, pool: Pool) -> None:
        self.questions, self.design = questions, questions.design
        self.truth_seed = branch(seed, "truth")
        self.importances: list[Floats] = []
        self.ceilings: list[float | None] = [None] * len(questions.asked)
        if self.design.trees:
            seeds = [self.truth_seed, *(branch(seed, "ceiling", repeat) for repeat in range(other_seeds))]
            for at, question in enumerate(questions.asked):
                own, *others = pool.stream(
                    partial(importances, question.truth, self.design.trees, one) for one in seeds
                )
                self.importances.append(own)
                self.ceilings[at] = float(np.mean([np.array_equal(ranking(own), ranking(other)) for other in others]))

    def __call__(self, made: SeededRelease) -> list[dict[str, Any]]:
        """A line for each regression, of a release and the seed for its trees. `coefficients` holds arrays."""
        release, seed = made
        tables = {response: self.questions.by_split(release, response) for response in self.design.response}
        lines = []
        for at, question in enumerate(self.questions.asked):
            table = np.ascontiguousarray(tables[question.response][question.split])
            line = {"regression": at, "records": int(table.sum()), **self._regression(question, table)}
            lines.append(line | self._features(at, table, seed, is_flagged=bool(line["flag"] or line["truth_flag"])))
        return lines

    def _regression(self, question: Question, table: Floats) -> dict[str, Any]:
        truth, release = question.answer, regress(table, question.references, question.present)
        levels = _estimates("truth", truth, self.design.alpha) | _estimates("release", release, self.design.alpha)
        in_truth, in_release = levels["truth_significant"], levels["release_significant"]
        flips = {
            TYPE_I: in_release & ~in_truth,
            TYPE_II: in_truth & ~in_release,
            REVERSED: in_truth & in_release & (truth.log_odds_ratio * release.log_odds_ratio < 0),
        }
        is_listed = np.concatenate(question.present) | np.isfinite(release.p)
        is_listed[np.cumsum([0, *table.shape[:-2]]) + question.references] = False
        gaps = abs(levels["truth_odds_ratio"] - levels["release_odds_ratio"])
        gaps = gaps[np.isfinite(gaps)]
        return {
            "levels": int(is_listed.sum()),
            "odds_ratio_distance": float(gaps.mean()) if len(gaps) and not (truth.flag or release.flag) else None,
            **{kind: int(flipped.sum()) for kind, flipped in flips.items()},
            "flag": release.flag,
            "truth_flag": truth.flag,
            "coefficients": {
                "place": np.flatnonzero(is_listed),
                "flip": np.select(list(flips.values()), list(flips), "")[is_listed],
                **{name: values[is_listed] for name, values in levels.items()},
            },
        }

    def _features(self, at: int, table: Floats, seed: np.random.SeedSequence, *, is_flagged: bool) -> dict[str, Any]:
        if not self.design.trees:
            return {"good_run": None, "kendall_tau": None, "ranking": None}
        truth, release = self.importances[at], importances(table, self.design.trees, seed)
        return {
            "good_run": np.array_equal(ranking(truth), ranking(release)) and bool(release.any()) and not is_flagged,
            "kendall_tau": comparisons.kendall(truth, release).statistic if np.ptp(truth) and np.ptp(release) else None,
            "ranking": [self.design.predictors[place] for place in ranking(release)],
        }
