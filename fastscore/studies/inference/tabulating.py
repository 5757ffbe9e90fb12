"""The lines of an inference study as its two tables, and as its summary."""

from typing import Any

import numpy as np
import polars as pl

from fastscore.studies import digest
from fastscore.studies.inference.importance import ranking
from fastscore.studies.inference.judging import REVERSED, TYPE_I, TYPE_II, InferenceJudge
from fastscore.studies.inference.questions import Questions
from fastscore.studies.inference.regression import FLAGS

RELEASE = [*digest.TREATMENT, "epsilon"]
_RUN: dict[str, type[pl.DataType] | pl.DataType] = {
    "mechanism": pl.String,
    "options": pl.String,
    "epsilon": pl.Float64,
    "repeat": pl.Int64,
    "regression": pl.Int64,
}
_FIGURES: dict[str, type[pl.DataType] | pl.DataType] = {
    **dict.fromkeys(["records", "levels", TYPE_I, TYPE_II, REVERSED], pl.Int64),
    "odds_ratio_distance": pl.Float64,
    "flag": pl.String,
    "truth_flag": pl.String,
    "good_run": pl.Boolean,
    "kendall_tau": pl.Float64,
    "ranking": pl.List(pl.String),
}


GATED = ("odds_ratio_distance", TYPE_I, TYPE_II, REVERSED, "type_i_rate", "type_ii_rate", "good_run", "kendall_tau")


def with_rates(line: dict[str, Any]) -> dict[str, object]:
    """One regression of one release, with every figure that a gate may name."""
    return line | {f"{kind}_rate": line[kind] / max(line["levels"], 1) for kind in (TYPE_I, TYPE_II)}


def tables(lines: list[dict[str, Any]], questions: Questions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The runs and the coefficients, still without the response and the split."""
    nested = [line.pop("coefficients") for line in lines]
    optional = {name: kind for name, kind in (("rho", pl.Float64), ("passed", pl.Boolean)) if name in lines[0]}
    runs = pl.DataFrame(lines, _RUN | _FIGURES | optional)
    figures = pl.DataFrame({name: np.concatenate([own[name] for own in nested]) for name in nested[0]})
    levels = [(name, level) for name in questions.design.predictors for level in questions.table.levels[name]]
    named = pl.DataFrame(levels, ["predictor", "level"], orient="row")[figures["place"]]
    owners = runs.select(*_RUN, "flag")[np.repeat(np.arange(runs.height), runs["levels"])]
    figures = figures.with_columns(
        pl.col("flip").replace("", None), pl.when(pl.col(pl.Float64).is_finite()).then(pl.col(pl.Float64))
    )
    return runs, named.hstack(figures).hstack(owners)


def published(frame: pl.DataFrame, questions: Questions, taken: set[str]) -> pl.DataFrame:
    """With the split columns and the response in front. A split column whose name is `taken` gets a prefix."""
    design, asked = questions.design, questions.asked
    columns: dict[str, pl.Series] = {}
    for axis, name in enumerate(design.split_by):
        stored = name
        while stored in {*taken, "response", *columns} or (stored != name and stored in design.split_by):
            stored = f"key_{stored}"
        columns[stored] = questions.table.typed(name).gather([question.split[axis] for question in asked])
    front = pl.DataFrame(columns | {"response": pl.Series([question.response for question in asked])})
    return front[frame["regression"]].hstack(frame.drop("place", strict=False))


def _outcomes(runs: pl.DataFrame, by: list[str]) -> list[dict[str, object]]:
    levels = pl.sum("levels").clip(1)
    means = [
        pl.mean("odds_ratio_distance"),
        *((pl.sum(kind) / levels).alias(f"{kind}_rate") for kind in (TYPE_I, TYPE_II)),
        pl.mean("good_run").alias("good_runs"),
        pl.mean("kendall_tau"),
    ]
    # A release's regressions share its noise, so only the repeats are independent.
    repeats = runs.group_by(*by, "repeat", maintain_order=True).agg(*means, pl.sum("levels"), pl.len()).partition_by(by)
    figures = runs.group_by(by, maintain_order=True).agg(
        pl.len().alias("runs"),
        *means,
        pl.sum(TYPE_I, TYPE_II, REVERSED),
        pl.coalesce("flag", "truth_flag").count().alias("flagged"),
        flags=pl.struct([(pl.coalesce("flag", "truth_flag") == flag).sum().alias(flag) for flag in FLAGS]),
    )
    return [line | {"intervals": _intervals(own)} for line, own in zip(figures.to_dicts(), repeats, strict=True)]


def _intervals(repeats: pl.DataFrame) -> dict[str, dict[str, float | None]]:
    trials = {"type_i_rate": repeats["levels"][0], "type_ii_rate": repeats["levels"][0], "good_runs": repeats["len"][0]}
    shares = {name: digest.share_interval(repeats[name], count) for name, count in trials.items()}
    return shares | {name: digest.interval(repeats[name]) for name in ("odds_ratio_distance", "kendall_tau")}


def _levels(coefficients: pl.DataFrame) -> list[dict[str, object]]:
    """Each level under each mechanism and ε: the truth, the release's range, and how often it flipped."""
    ratio, once = pl.col("release_odds_ratio"), pl.len() == 1
    lines = coefficients.group_by(*RELEASE, "regression", "place").agg(
        pl.first("predictor", "level", "truth_odds_ratio", "truth_low", "truth_high"),
        ratio.median(),
        release_low=pl.when(once).then(pl.first("release_low")).otherwise(ratio.min()),
        release_high=pl.when(once).then(pl.first("release_high")).otherwise(ratio.max()),
        **{kind: (pl.col("flip") == kind).sum() for kind in (TYPE_I, TYPE_II, REVERSED)},
    )
    return lines.sort(*RELEASE, "regression", "place").drop("place").to_dicts()


def _regressions(judge: InferenceJudge) -> list[dict[str, object]]:
    questions, predictors = judge.questions, judge.design.predictors
    return [
        {
            "title": questions.title(question),
            "response": question.response,
            "event": questions.table.levels[question.response][questions.events[question.response]],
            "split": questions.split_labels(question),
            "references": {
                name: questions.table.levels[name][place]
                for name, place in zip(predictors, question.references, strict=True)
            },
            "records": int(question.truth.sum()),
            "tests": question.answer.tests,
            "flag": question.answer.flag,
            "importances": (
                {predictors[place]: judge.importances[at][place] for place in ranking(judge.importances[at])}
                if judge.importances
                else None
            ),
            "ceiling": judge.ceilings[at],
        }
        for at, question in enumerate(questions.asked)
    ]


def conclusions(runs: pl.DataFrame, coefficients: pl.DataFrame, judge: InferenceJudge) -> dict[str, object]:
    """The summary's findings."""
    flipped = pl.sum_horizontal(TYPE_I, TYPE_II, REVERSED).sum() / pl.sum("levels").clip(1)
    by_release = runs.group_by(*RELEASE, "repeat", maintain_order=True).agg(conclusions_kept=1 - flipped)
    return {
        "regressions": _regressions(judge),
        "results": _outcomes(runs, RELEASE),
        "results_by_regression": _outcomes(runs, [*RELEASE, "regression"]),
        "comparisons": None if runs["epsilon"].has_nulls() else digest.compare(by_release, [], "conclusions_kept"),
        "odds_ratios": _levels(coefficients),
    }
