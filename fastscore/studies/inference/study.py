"""`inference`: whether people who analyse a release would reach the truth's conclusions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, plural, quoted
from fastscore.core.extras import from_extra
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Reading, Resources, keywords
from fastscore.core.status import Status
from fastscore.core.validation import listed, number, whole_number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import branch
from fastscore.runtime.pool import Pool
from fastscore.studies.choices import SIMULATION, SWEEP_KEYWORDS, Privacy, Sweeping, choose_sweep
from fastscore.studies.folder import OUTSIDE_THE_GUARANTEE, REPORT, RUNS, publish, stamped, study_folder
from fastscore.studies.inference import tabulating
from fastscore.studies.inference.contingency import read_contingency
from fastscore.studies.inference.design import InferenceDesign
from fastscore.studies.inference.judging import Judge
from fastscore.studies.inference.questions import Questions
from fastscore.studies.mechanism import Mechanism
from fastscore.studies.runner import Trial, brought_release, measure_trials, mechanism_trials
from fastscore.studies.searching import explore, gate_findings, gates_on, passing, verdict_on
from fastscore.studies.table_file import TableFile

PAPER_MECHANISMS = ("cell", "kdtree", "basic", "adhoc")
THRESHOLDS = (0.4, 0.7, 0.9, 1.0)
OTHER_SEEDS = 10  # For the ceiling. A sweep has one for each repeat.
COEFFICIENTS = "coefficients.parquet"
KEYWORDS = [
    *keywords(InferenceDesign, Reading, Resources),
    *(name for name in SWEEP_KEYWORDS if name not in ("clip", "round")),
    *("entropy_threshold", "release", "records_out", "gate", "out", "overwrite", "config", "quiet", "json"),
]


@dataclass(frozen=True)
class Inference:
    """What an inference study found. It reveals the truth."""

    summary: dict[str, Any]
    runs: pl.DataFrame  # A line for each release, response and split.
    coefficients: pl.DataFrame  # And for each level within those.


def _sweep(options: Mapping[str, object]) -> Sweeping | None:
    """Releases are always clipped and rounded, and a plain kdtree is tried at each entropy threshold."""
    sweep = choose_sweep(options, PAPER_MECHANISMS, repeats=25)
    given = options.get("entropy_threshold", () if "mechanism" in options else THRESHOLDS)
    thresholds = [number("entropy_threshold", value, high=1) for value in listed(given)]
    if "entropy_threshold" in options and not (sweep and Mechanism("kdtree") in sweep.privacy.mechanism):
        raise InputError("--entropy-threshold needs a plain kdtree among the mechanisms.")
    if sweep is None:
        return None
    trees = [f"kdtree:entropy_threshold={value:g}" for value in thresholds]
    mechanisms = [
        one for own in sweep.privacy.mechanism for one in (trees if trees and str(own) == "kdtree" else [own])
    ]
    return sweep._replace(privacy=Privacy.pick({**options, "mechanism": mechanisms, "clip": True, "round": True}))


def _records_file(data: TableLike, options: Mapping[str, object], sweep: Sweeping | None) -> TableFile | None:
    if "records_out" not in options:
        return None
    if sweep and len(sweep.privacy.mechanism) * len(sweep.privacy.budgets) > 1:
        raise InputError("--records-out writes one release: give one --mechanism and one --epsilon.")
    others = {"truth": data, "release": options.get("release"), "result": options.get("out")}
    return TableFile(options, "records_out", others)


def _with_seed(make: Callable[..., Floats], seed: np.random.SeedSequence) -> tuple[Floats, np.random.SeedSequence]:
    return make(seed), branch(seed, "trees")


def _trials(judge: Judge, sweep: Sweeping | None) -> list[Trial]:
    """A simulated release has trees of its own. One that is brought has the truth's, so that a copy never differs."""
    table = judge.questions.table
    if sweep is None:
        return [brought_release((table.release, judge.truth_seed))]
    trials = mechanism_trials(partial(sweep.privacy.release, table.truth), sweep.privacy, sweep.repeats)
    return [trial._replace(make=partial(_with_seed, trial.make)) for trial in trials]


def run(
    data: TableLike, options: Mapping[str, object], status: Status, render: Callable[[dict[str, Any]], str]
) -> Inference:
    """Run the study. With `out`, write its folder, in which `render` makes the report of the summary."""
    design, resources, sweep = InferenceDesign.pick(options), Resources.pick(options), _sweep(options)
    seed = sweep.seed if sweep else whole_number("seed", options.get("seed", 0), low=0)
    records_file, gates = _records_file(data, options, sweep), gates_on(options.get("gate", []), tabulating.GATED)
    for library in ("statsmodels.base.model", "sklearn.tree"):
        from_extra(library, "studies", "Inference")
    with study_folder(options, (RUNS, COEFFICIENTS, REPORT), resources.tmp) as pending:
        table = read_contingency(data, options.get("release"), design, Reading.pick(options), resources, status)
        status.begin("Analysing the truth")
        questions = Questions(table, design)
        with Pool(resources.threads) as pool:
            judge = Judge(questions, seed, sweep.repeats if sweep else OTHER_SEEDS, pool)
        status.count, status.unit = 0, "releases"
        status.begin("Sweeping")

        def lines_at(privacy: Privacy | None) -> list[dict[str, Any]]:
            trials = _trials(judge, sweep._replace(privacy=privacy) if sweep and privacy else None)
            found = measure_trials(trials, judge, seed, resources.threads, status)
            return [line | verdict_on(gates, tabulating.with_rates(line)) for line in found]

        lines = explore(sweep.privacy, lines_at, partial(passing, settings=())) if sweep else lines_at(None)
        frames = tabulating.tables(lines, questions)
        findings = {
            "settings": design.recorded() | (sweep.recorded() if sweep else {"seed": seed}),
            "simulation": sweep is not None,
            "warnings": list(_warnings(questions, frames[0], sweep)),
            **gate_findings(gates, frames[0], sweep),
            "levels": table.levels,
            "cells": table.truth.size,
            "records_per_cell": float(table.truth.mean()),
            "entropy": table.entropy,
            "tables": table.treated,
            **tabulating.conclusions(*frames, judge),
        }
        taken = {name for frame in frames for name in frame.columns}
        study = Inference(
            stamped("inference", findings), *(tabulating.published(own, questions, taken) for own in frames)
        )
        page = None if options.get("out") is None else render(study.summary)
        if records_file:
            records_file.write(table.records(_trials(judge, sweep)[0].release(seed)[0]))
        if page:
            publish(pending, study.summary, {RUNS: study.runs, COEFFICIENTS: study.coefficients, REPORT: page})
    return study


def _warnings(questions: Questions, runs: pl.DataFrame, sweep: Sweeping | None) -> Iterator[str]:
    table = questions.table
    if sweep:
        yield from sweep.privacy.warnings(f"{SIMULATION} The levels were read from the truth and taken as public.")
        yield OUTSIDE_THE_GUARANTEE
    if table.truth.mean() < 1:
        yield (
            "The table has fewer records than cells. Noise in the empty cells then swamps the records, and results "
            "improve slowly with ε. Release fewer variables, or fewer levels."
        )
    yield from table.warnings
    for question in questions.asked:
        title = quoted(questions.title(question), 200)
        if flag := question.answer.flag:
            yield f"The truth's own fit of {title} is flagged ({flag}), so it has no distance and no good run."
        if constant := [
            name for name, own in zip(questions.design.predictors, question.present, strict=True) if own.sum() < 2
        ]:
            names = first_few(constant)
            yield f"In the truth's records for {title}, these are constant and have no odds ratio: {names}."
        placed = zip(questions.design.predictors, question.present, question.references, strict=True)
        if lost := [name for name, own, reference in placed if not own[reference]]:
            names = first_few(lost)
            yield f"In the truth's records for {title}, these lack their --reference, and so odds ratios: {names}."
    if flagged := runs["flag"].count():
        yield (
            f"Flagged: {flagged:,} of {plural(runs.height, 'fit')} of a release "
            f"({', '.join(runs['flag'].drop_nulls().unique().sort())}). Such a fit is left out of the mean distance, "
            "and counts as a bad run."
        )
