"""The inference study, which asks whether people who analyse a release would reach the truth's conclusions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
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
from fastscore.results.gates import Gate
from fastscore.runtime.pool import Pool
from fastscore.studies.choices import SIMULATION, SWEEP_KEYWORDS, Privacy, SweepDesign, choose_sweep
from fastscore.studies.display import DisplayedStudy
from fastscore.studies.folder import OUTSIDE_THE_GUARANTEE, REPORT, RUNS, publish, stamped, study_folder
from fastscore.studies.gating import gate_findings, gates_on, recommended, verdict_on
from fastscore.studies.inference import tabulating
from fastscore.studies.inference.contingency import read_contingency
from fastscore.studies.inference.design import InferenceDesign
from fastscore.studies.inference.judging import InferenceJudge, SeededRelease
from fastscore.studies.inference.questions import Question, Questions
from fastscore.studies.mechanism import Mechanism
from fastscore.studies.runner import Trial, brought_release, measure_trials, mechanism_trials
from fastscore.studies.searching import explore, passing
from fastscore.studies.table_file import TableFile

PAPER_MECHANISMS = ("cell", "kdtree", "basic", "adhoc")
PAPER_ENTROPY_THRESHOLDS = (0.4, 0.7, 0.9, 1.0)
CEILING_SEEDS = 10  # How many other seeds estimate the ceiling of a brought release. A sweep has one for each repeat.
COEFFICIENTS = "coefficients.parquet"
KEYWORDS = [
    *keywords(InferenceDesign, Reading, Resources),
    *(name for name in SWEEP_KEYWORDS if name not in ("clip", "round")),
    "entropy_threshold",
    "release",
    "records_out",
    "gate",
    "out",
    "overwrite",
    "config",
    "quiet",
    "json",
]


@dataclass(frozen=True, repr=False)
class Inference(DisplayedStudy):
    """What an inference study found. It reveals the truth."""

    summary: dict[str, Any]
    runs: pl.DataFrame  # A line for each release, response and split.
    coefficients: pl.DataFrame  # A line for each level of a predictor in each of those runs.
    path: str | None = field(default=None, compare=False)  # The folder that `load` read it from.


def run(
    data: TableLike, options: Mapping[str, object], status: Status, render: Callable[[dict[str, Any]], str]
) -> Inference:
    """Run the study. With `out`, write its folder too, whose report `render` makes from the summary."""
    design = InferenceDesign.pick(options)
    resources = Resources.pick(options)
    sweep = _choose_sweep(options)
    seed = sweep.seed if sweep else whole_number("seed", options.get("seed", 0), low=0)
    records_file = _records_file(data, options, sweep)
    gates = gates_on(options.get("gate", []), tabulating.GATED)
    for library in ("statsmodels.base.model", "sklearn.tree"):
        from_extra(library, "studies", "Inference")

    with study_folder(options, (RUNS, COEFFICIENTS, REPORT), resources.tmp) as pending:
        table = read_contingency(data, options.get("release"), design, Reading.pick(options), resources, status)

        status.begin("Analysing the truth")
        questions = Questions(table, design)
        ceiling_seeds = sweep.repeats if sweep else CEILING_SEEDS
        with Pool(resources.threads) as pool:
            judge = InferenceJudge(questions, seed, ceiling_seeds, pool)

        lines = _judge_releases(judge, sweep, gates, seed=seed, threads=resources.threads, status=status)
        study = _summarise(lines, judge, sweep, gates, seed)

        report = None if options.get("out") is None else render(study.summary)
        if records_file:
            first_trial = _trials(judge, sweep.privacy if sweep else None, range(1))[0]
            records_file.write(table.records(first_trial.release(seed).counts))
        if report:
            publish(pending, study.summary, {RUNS: study.runs, COEFFICIENTS: study.coefficients, REPORT: report})
    return study


def _choose_sweep(options: Mapping[str, object]) -> SweepDesign | None:
    """Return the sweep that the options ask for, or None if they bring a release.

    Its releases are always clipped and rounded, and a plain kdtree is tried at each entropy threshold.
    """
    sweep = choose_sweep(options, PAPER_MECHANISMS, repeats=25)
    default_thresholds = () if "mechanism" in options else PAPER_ENTROPY_THRESHOLDS
    given_thresholds = listed(options.get("entropy_threshold", default_thresholds))
    thresholds = [number("entropy_threshold", value, high=1) for value in given_thresholds]
    has_plain_kdtree = sweep is not None and Mechanism("kdtree") in sweep.privacy.mechanism
    if "entropy_threshold" in options and not has_plain_kdtree:
        raise InputError("--entropy-threshold needs a plain kdtree among the mechanisms.")
    if sweep is None:
        return None

    mechanisms: list[Mechanism | str] = []
    for mechanism in sweep.privacy.mechanism:
        if thresholds and str(mechanism) == "kdtree":
            mechanisms += [f"kdtree:entropy_threshold={threshold:g}" for threshold in thresholds]
        else:
            mechanisms.append(mechanism)
    privacy = Privacy.pick({**options, "mechanism": mechanisms, "clip": True, "round": True})
    return sweep._replace(privacy=privacy)


def _records_file(data: TableLike, options: Mapping[str, object], sweep: SweepDesign | None) -> TableFile | None:
    """Return the file that `records_out` names, if it is given. It is checked now, before any work is done."""
    if "records_out" not in options:
        return None
    if sweep and len(sweep.privacy.mechanism) * len(sweep.privacy.budgets) > 1:
        raise InputError("--records-out writes one release: give one --mechanism and one --epsilon.")
    other_files = {"truth": data, "release": options.get("release"), "result": options.get("out")}
    return TableFile(options, "records_out", other_files)


def _with_tree_seed(make_counts: Callable[..., Floats], seed: np.random.SeedSequence) -> SeededRelease:
    return SeededRelease(make_counts(seed), branch(seed, "trees"))


def _trials(judge: InferenceJudge, privacy: Privacy | None, repeats: range) -> list[Trial]:
    """Return the trials of some repeats of each simulated release or, without `privacy`, that of the brought one.

    A simulated release has a seed of its own for its trees. A brought one has the truth's, so that a copy of the truth
    never differs from it.
    """
    table = judge.questions.table
    if privacy is None:
        assert table.release is not None
        return [brought_release(SeededRelease(table.release, judge.truth_seed))]
    trials = mechanism_trials(partial(privacy.release, table.truth), privacy, repeats)
    return [trial._replace(make=partial(_with_tree_seed, trial.make)) for trial in trials]


def _judge_releases(
    judge: InferenceJudge, sweep: SweepDesign | None, gates: list[Gate], *, seed: int, threads: int, status: Status
) -> list[dict[str, Any]]:
    """Return a line of figures for each release and regression, with the verdict of the gates on it."""

    def measure(privacy: Privacy | None, repeats: range) -> list[dict[str, Any]]:
        lines = measure_trials(_trials(judge, privacy, repeats), judge, seed, threads, status)
        return [line | verdict_on(gates, tabulating.with_rates(line)) for line in lines]

    status.count = 0
    status.unit = "releases"
    status.begin("Sweeping")
    return explore(sweep, measure, partial(passing, settings=())) if sweep else measure(None, range(1))


def _summarise(
    lines: list[dict[str, Any]], judge: InferenceJudge, sweep: SweepDesign | None, gates: list[Gate], seed: int
) -> Inference:
    """Make the study's summary and its two tables from the lines of figures."""
    questions = judge.questions
    table = questions.table
    runs, coefficients = tabulating.tables(lines, questions)
    findings = {
        "settings": judge.design.recorded() | (sweep.recorded() if sweep else {"seed": seed}),
        "simulation": sweep is not None,
        "warnings": list(_warnings(questions, runs, sweep)),
        **gate_findings(gates, runs, sweep),
        "levels": table.levels,
        "cells": table.truth.size,
        "records_per_cell": float(table.truth.mean()),
        "entropy": table.entropy,
        "tables": table.treated,
        **tabulating.conclusions(runs, coefficients, judge),
    }
    taken_names = {*runs.columns, *coefficients.columns}
    return Inference(
        summary=stamped("inference", findings | {"recommended": recommended(findings)}),
        runs=tabulating.published(runs, questions, taken_names),
        coefficients=tabulating.published(coefficients, questions, taken_names),
    )


def _warnings(questions: Questions, runs: pl.DataFrame, sweep: SweepDesign | None) -> Iterator[str]:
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
        yield from _warnings_about_truth(question, questions)
    if flagged_fits := runs["flag"].count():
        flags = ", ".join(runs["flag"].drop_nulls().unique().sort())
        yield (
            f"Flagged: {flagged_fits:,} of {plural(runs.height, 'fit')} of a release ({flags}). "
            "Such a fit is left out of the mean distance, and counts as a bad run."
        )


def _warnings_about_truth(question: Question, questions: Questions) -> Iterator[str]:
    """Warn of whatever keeps the truth itself from giving every odds ratio of one regression."""
    title = quoted(questions.title(question), 200)
    if flag := question.answer.flag:
        yield f"The truth's own fit of {title} is flagged ({flag}), so it has no distance and no good run."

    constant = []
    without_reference = []
    predictors = questions.design.predictors
    for predictor, is_present, reference in zip(predictors, question.present, question.references, strict=True):
        if is_present.sum() < 2:
            constant.append(predictor)
        if not is_present[reference]:
            without_reference.append(predictor)
    if constant:
        yield f"In the truth's records for {title}, these are constant and have no odds ratio: {first_few(constant)}."
    if without_reference:
        names = first_few(without_reference)
        yield f"In the truth's records for {title}, these lack their --reference, and so odds ratios: {names}."
