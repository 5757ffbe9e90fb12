"""The regressions that are asked for, one for each response and split, and the truth's answers."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_letters
from typing import Any

import numpy as np

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.kernels.jit import Floats
from fastscore.studies.inference.contingency import Contingency, has_records
from fastscore.studies.inference.design import InferenceDesign
from fastscore.studies.inference.levels import respellings
from fastscore.studies.inference.regression import Fit, margins, regress

MOST_LEVELS = 2000
MOST_SPLITS = 1000


@dataclass(frozen=True)
class Question:
    """One regression."""

    response: str
    split: tuple[int, ...]  # A level of each split column.
    truth: Floats  # predictors × (no event, event)
    references: tuple[int, ...]

    @cached_property
    def present(self) -> list[Any]:
        """For each predictor, which levels have records in the truth."""
        return [own.any(axis=1) for own in margins(self.truth)]

    @cached_property
    def answer(self) -> Fit:
        """The truth's fit."""
        return regress(self.truth, self.references)


class Questions:
    """Checks the design against the truth, and cuts any table over the same levels into the regressions' tables."""

    def __init__(self, table: Contingency, design: InferenceDesign) -> None:
        self.table, self.design = table, design
        self._check()
        self.events = {name: self._place(name, design.event, "event", 1) for name in design.response}
        self.asked: list[Question] = []
        for response in design.response:
            by_split = self.by_split(table.truth, response)
            for split in np.ndindex(by_split.shape[: len(design.split_by)]):
                if (own := np.ascontiguousarray(by_split[split])).any():
                    firsts = (int(levels.any(axis=1).argmax()) for levels in margins(own))
                    places = zip(design.predictors, firsts, strict=True)
                    references = tuple(self._place(name, design.reference, "reference", at) for name, at in places)
                    self.asked.append(Question(response, split, own, references))

    def _filled(self, variable: str) -> list[str]:
        axis, levels = self.design.variables.index(variable), self.table.levels[variable]
        return [levels[place] for place in np.flatnonzero(has_records(self.table.truth, axis))]

    def _check(self) -> None:
        design, levels = self.design, self.table.levels
        for name in design.response:
            if len(self._filled(name)) != 2:
                remedy = "cut it in two with --cut" if len(self._filled(name)) > 2 else "it is constant"
                raise InputError(f"The response {quoted(name)} must be binary, with two levels in the truth: {remedy}.")
            if extra := [level for level in levels[name] if level not in self._filled(name)]:
                raise InputError(
                    f"The response {quoted(name)} must be binary, but also has {first_few(extra)}. Recode that."
                )
        for name in design.predictors:
            if len(self._filled(name)) < 2:
                remedy = "Move the edges of its --cut" if name in design.cut else "Leave it out"
                raise InputError(f"The predictor {quoted(name)} is constant in the truth. {remedy}.")
        if sum(len(levels[name]) for name in design.predictors) > MOST_LEVELS:
            raise InputError(f"The predictors have over {MOST_LEVELS:,} levels in all. Group some with --cut.")
        if np.prod([len(levels[name]) for name in design.split_by]) > MOST_SPLITS:
            raise InputError(f"--split-by makes over {MOST_SPLITS:,} splits. Group its levels with --cut.")

    def _place(self, variable: str, named: dict[str, str], keyword: str, default: int) -> int:
        if variable not in named:
            return default
        filled = self._filled(variable)
        level = respellings([named[variable]], filled).get(named[variable], named[variable])
        if level not in filled:
            shown = f" It has {first_few(filled)}." if len(filled) <= 8 else ""
            raise InputError(f"--{keyword}: the truth has no level {quoted(level)} of {quoted(variable)}.{shown}")
        return self.table.levels[variable].index(level)

    def by_split(self, counts: Floats, response: str) -> Floats:
        """A table as splits × predictors × (no event, event), summed over the other variables."""
        design = self.design
        wanted = [design.variables.index(name) for name in (*design.split_by, *design.predictors, response)]
        ordered = np.einsum(
            f"{ascii_letters[: counts.ndim]}->{''.join(ascii_letters[axis] for axis in wanted)}", counts
        )
        return np.asarray(ordered if self.events[response] else ordered[..., ::-1])

    def split_labels(self, question: Question) -> dict[str, str]:
        """The level of each split column."""
        return {
            name: self.table.levels[name][at] for name, at in zip(self.design.split_by, question.split, strict=True)
        }

    def title(self, question: Question) -> str:
        """Such as 'vote = Dole, where gender = female'."""
        where = " and ".join(f"{name} = {level}" for name, level in self.split_labels(question).items())
        event = self.table.levels[question.response][self.events[question.response]]
        return f"{question.response} = {event}" + f", where {where}" * bool(where)
