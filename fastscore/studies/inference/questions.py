"""The regressions that are asked for, one for each response and split, and the truth's answers."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_letters

import numpy as np

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.kernels.jit import Flags, Floats
from fastscore.studies.inference.contingency import Contingency, has_records
from fastscore.studies.inference.design import InferenceDesign
from fastscore.studies.inference.levels import respellings
from fastscore.studies.inference.regression import Fit, levels_with_records, margins, regress

MOST_LEVELS = 2000
MOST_SPLITS = 1000


@dataclass(frozen=True)
class Question:
    """One regression: a response, within one split of the records."""

    response: str
    split: tuple[int, ...]  # The place of a level of each split column.
    truth: Floats  # The truth's counts, as predictors × (no event, event).
    references: tuple[int, ...]  # The place of each predictor's reference level.

    @cached_property
    def present(self) -> list[Flags]:
        """The marks, for each predictor, of the levels that have records in the truth."""
        return levels_with_records(margins(self.truth))

    @cached_property
    def answer(self) -> Fit:
        """The truth's fit."""
        return regress(self.truth, self.references)


class Questions:
    """The regressions that a design asks for, checked against the truth.

    It also cuts any table over the same levels, such as a release, into the tables of those regressions.
    """

    def __init__(self, table: Contingency, design: InferenceDesign) -> None:
        self.table = table
        self.design = design
        self._check_responses()
        self._check_predictors_and_splits()
        self._event_places = {
            response: self._place_of_level(response, design.event, "event", default=1) for response in design.response
        }
        self.asked: list[Question] = []
        for response in design.response:
            by_split = self.by_split(table.truth, response)
            for split in np.ndindex(by_split.shape[: len(design.split_by)]):
                counts = np.ascontiguousarray(by_split[split])
                if counts.any():
                    self.asked.append(Question(response, split, counts, self._references(counts)))

    def by_split(self, counts: Floats, response: str) -> Floats:
        """Arrange a table as splits × predictors × (no event, event), summed over its other variables."""
        design = self.design
        kept_axes = [design.variables.index(name) for name in (*design.split_by, *design.predictors, response)]
        all_letters = ascii_letters[: counts.ndim]
        kept_letters = "".join(ascii_letters[axis] for axis in kept_axes)
        arranged = np.einsum(f"{all_letters}->{kept_letters}", counts)
        if self._event_places[response] == 0:
            arranged = arranged[..., ::-1]
        return np.asarray(arranged)

    def event(self, response: str) -> str:
        """Return the level of a response that counts as its event."""
        return self.table.levels[response][self._event_places[response]]

    def split_labels(self, question: Question) -> dict[str, str]:
        """Return the level that each split column has in a regression."""
        return self._labels(self.design.split_by, question.split)

    def reference_labels(self, question: Question) -> dict[str, str]:
        """Return the reference level that each predictor has in a regression."""
        return self._labels(self.design.predictors, question.references)

    def title(self, question: Question) -> str:
        """Name a regression, as in 'vote = Dole, where gender = female'."""
        outcome = f"{question.response} = {self.event(question.response)}"
        conditions = [f"{name} = {level}" for name, level in self.split_labels(question).items()]
        if not conditions:
            return outcome
        return f"{outcome}, where {' and '.join(conditions)}"

    def _labels(self, variables: tuple[str, ...], places: tuple[int, ...]) -> dict[str, str]:
        return {name: self.table.levels[name][place] for name, place in zip(variables, places, strict=True)}

    def _truth_levels(self, variable: str) -> list[str]:
        """Return the levels of a variable that have records in the truth."""
        axis = self.design.variables.index(variable)
        levels = self.table.levels[variable]
        return [levels[place] for place in np.flatnonzero(has_records(self.table.truth, axis))]

    def _check_responses(self) -> None:
        for name in self.design.response:
            in_truth = self._truth_levels(name)
            if len(in_truth) != 2:
                remedy = "cut it in two with --cut" if len(in_truth) > 2 else "it is constant"
                raise InputError(f"The response {quoted(name)} must be binary, with two levels in the truth: {remedy}.")
            if extra := [level for level in self.table.levels[name] if level not in in_truth]:
                raise InputError(
                    f"The response {quoted(name)} must be binary, but also has {first_few(extra)}. Recode that."
                )

    def _check_predictors_and_splits(self) -> None:
        design = self.design
        levels = self.table.levels
        for name in design.predictors:
            if len(self._truth_levels(name)) < 2:
                remedy = "Move the edges of its --cut" if name in design.cut else "Leave it out"
                raise InputError(f"The predictor {quoted(name)} is constant in the truth. {remedy}.")
        if sum(len(levels[name]) for name in design.predictors) > MOST_LEVELS:
            raise InputError(f"The predictors have over {MOST_LEVELS:,} levels in all. Group some with --cut.")
        if np.prod([len(levels[name]) for name in design.split_by]) > MOST_SPLITS:
            raise InputError(f"--split-by makes over {MOST_SPLITS:,} splits. Group its levels with --cut.")

    def _references(self, counts: Floats) -> tuple[int, ...]:
        """Return the place of each predictor's reference. By default it is the first level with records in `counts`."""
        places = []
        for predictor, is_present in zip(self.design.predictors, levels_with_records(margins(counts)), strict=True):
            first_present = int(is_present.argmax())
            places.append(self._place_of_level(predictor, self.design.reference, "reference", default=first_present))
        return tuple(places)

    def _place_of_level(self, variable: str, chosen: dict[str, str], keyword: str, *, default: int) -> int:
        """Return the place of the level of a variable that the user has `chosen` with the option `keyword`."""
        if variable not in chosen:
            return default
        typed = chosen[variable]
        in_truth = self._truth_levels(variable)
        level = respellings([typed], in_truth).get(typed, typed)
        if level not in in_truth:
            hint = f" It has {first_few(in_truth)}." if len(in_truth) <= 8 else ""
            raise InputError(f"--{keyword}: the truth has no level {quoted(level)} of {quoted(variable)}.{hint}")
        return self.table.levels[variable].index(level)
