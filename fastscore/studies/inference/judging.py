"""The comparison of a release's regressions and feature rankings with the truth's."""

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
from fastscore.studies.inference.regression import Fit, first_places, regress

Z_95 = float(special.ndtri(0.975))
# The ways in which a conclusion can flip.
TYPE_I = "type_i"  # A level is significant only in the release.
TYPE_II = "type_ii"  # It is significant only in the truth.
REVERSED = "reversed"  # It is significant in both, but points the other way.
FLIPS = (TYPE_I, TYPE_II, REVERSED)


class SeededRelease(NamedTuple):
    """A release's table, and the seed of the trees that rank its predictors."""

    counts: Floats
    tree_seed: np.random.SeedSequence


class InferenceJudge:
    """A judge of releases, which holds the truth's answers. Any thread may call it.

    With trees, it has the truth's `importances` for each regression, and its entry in `ceilings`: the share of other
    seeds under which the truth keeps its own ranking of the predictors.
    """

    def __init__(self, questions: Questions, seed: int, other_seeds: int, pool: Pool) -> None:
        self.questions = questions
        self.design = questions.design
        self.truth_seed = branch(seed, "truth")
        self.importances: list[Floats] = []
        self.ceilings: list[float | None] = [None] * len(questions.asked)
        if not self.design.trees:
            return

        tree_seeds = [self.truth_seed, *(branch(seed, "ceiling", repeat) for repeat in range(other_seeds))]
        for index, question in enumerate(questions.asked):
            tasks = (partial(importances, question.truth, self.design.trees, tree_seed) for tree_seed in tree_seeds)
            in_truth, *under_other_seeds = pool.stream(tasks)
            self.importances.append(in_truth)
            self.ceilings[index] = float(np.mean([_rank_alike(in_truth, other) for other in under_other_seeds]))

    def __call__(self, release: SeededRelease) -> list[dict[str, Any]]:
        """Return a line of figures for each regression. Its `coefficients` holds arrays, with an entry per level."""
        tables = {response: self.questions.by_split(release.counts, response) for response in self.design.response}
        lines = []
        for index, question in enumerate(self.questions.asked):
            table = np.ascontiguousarray(tables[question.response][question.split])
            of_fits = self._compare_fits(question, table)
            is_flagged = bool(of_fits["flag"] or of_fits["truth_flag"])
            of_rankings = self._compare_rankings(index, table, release.tree_seed, is_flagged=is_flagged)
            lines.append({"regression": index, "records": int(table.sum()), **of_fits, **of_rankings})
        return lines

    def _compare_fits(self, question: Question, table: Floats) -> dict[str, Any]:
        """Fit one regression to a release's table, and compare each level's estimate with the truth's."""
        truth = question.answer
        release = regress(table, question.references, expected=question.present)
        estimates = _estimates("truth", truth, self.design.alpha) | _estimates("release", release, self.design.alpha)

        significant_in_truth = estimates["truth_significant"]
        significant_in_release = estimates["release_significant"]
        has_other_sign = truth.log_odds_ratio * release.log_odds_ratio < 0
        flips = {
            TYPE_I: significant_in_release & ~significant_in_truth,
            TYPE_II: significant_in_truth & ~significant_in_release,
            REVERSED: significant_in_truth & significant_in_release & has_other_sign,
        }
        flip_names = np.select(list(flips.values()), list(flips), default="")

        # A level is listed if it has records in the truth or an estimate in the release, unless it is a reference.
        is_listed = np.concatenate(question.present) | np.isfinite(release.p)
        is_listed[first_places(table) + question.references] = False

        gaps = abs(estimates["truth_odds_ratio"] - estimates["release_odds_ratio"])
        gaps = gaps[np.isfinite(gaps)]
        has_distance = len(gaps) > 0 and not truth.flag and not release.flag
        return {
            "levels": int(is_listed.sum()),
            "odds_ratio_distance": float(gaps.mean()) if has_distance else None,
            **{kind: int(is_flipped.sum()) for kind, is_flipped in flips.items()},
            "flag": release.flag,
            "truth_flag": truth.flag,
            "coefficients": {
                "place": np.flatnonzero(is_listed),
                "flip": flip_names[is_listed],
                **{name: values[is_listed] for name, values in estimates.items()},
            },
        }

    def _compare_rankings(
        self, index: int, table: Floats, seed: np.random.SeedSequence, *, is_flagged: bool
    ) -> dict[str, Any]:
        """Rank the predictors of one regression by their importance in a release, and compare that with the truth."""
        if not self.design.trees:
            return {"good_run": None, "kendall_tau": None, "ranking": None}
        truth = self.importances[index]
        release = importances(table, self.design.trees, seed)
        both_vary = np.ptp(truth) and np.ptp(release)
        return {
            "good_run": _rank_alike(truth, release) and bool(release.any()) and not is_flagged,
            "kendall_tau": comparisons.kendall(truth, release).statistic if both_vary else None,
            "ranking": [self.design.predictors[place] for place in ranking(release)],
        }


def _estimates(side: str, fit: Fit, alpha: float) -> dict[str, Any]:
    """Return each level's odds ratio, its 95% interval and its significance, under names that start with `side`."""
    margin = Z_95 * fit.standard_error
    with np.errstate(over="ignore"):
        return {
            f"{side}_odds_ratio": np.exp(fit.log_odds_ratio),
            f"{side}_p": fit.p,
            f"{side}_low": np.exp(fit.log_odds_ratio - margin),
            f"{side}_high": np.exp(fit.log_odds_ratio + margin),
            f"{side}_significant": fit.significant(alpha),
        }


def _rank_alike(first: Floats, second: Floats) -> bool:
    """Say whether two sets of importances put the predictors in the same order."""
    return np.array_equal(ranking(first), ranking(second))
