"""The two tables and the summary of an inference study, made from the judge's lines of figures."""

from typing import Any

import numpy as np
import polars as pl

from fastscore.studies import digest
from fastscore.studies.inference.importance import ranking
from fastscore.studies.inference.judging import FLIPS, TYPE_I, TYPE_II, InferenceJudge
from fastscore.studies.inference.questions import Questions
from fastscore.studies.inference.regression import FLAGS

RELEASE = [*digest.TREATMENT, "epsilon"]
_RUN_LABELS: dict[str, type[pl.DataType] | pl.DataType] = {
    "mechanism": pl.String,
    "options": pl.String,
    "epsilon": pl.Float64,
    "repeat": pl.Int64,
    "regression": pl.Int64,
}
_FIGURES: dict[str, type[pl.DataType] | pl.DataType] = {
    **dict.fromkeys(["records", "levels", *FLIPS], pl.Int64),
    "odds_ratio_distance": pl.Float64,
    "flag": pl.String,
    "truth_flag": pl.String,
    "good_run": pl.Boolean,
    "kendall_tau": pl.Float64,
    "ranking": pl.List(pl.String),
}
# Only a sweep over ρ has the first, and only a study with gates has the second.
_OPTIONAL: dict[str, type[pl.DataType] | pl.DataType] = {"rho": pl.Float64, "passed": pl.Boolean}

# The figures that a gate may name.
GATED = ("odds_ratio_distance", *FLIPS, "type_i_rate", "type_ii_rate", "good_run", "kendall_tau")


def with_rates(line: dict[str, Any]) -> dict[str, object]:
    """Add the rates of flips to the line of one regression, which then has every figure that a gate may name."""
    levels = max(line["levels"], 1)
    return line | {"type_i_rate": line[TYPE_I] / levels, "type_ii_rate": line[TYPE_II] / levels}


def tables(lines: list[dict[str, Any]], questions: Questions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the runs and the coefficients, still without the response and the split. The lines lose their arrays."""
    arrays_by_run = [line.pop("coefficients") for line in lines]
    optional = {name: dtype for name, dtype in _OPTIONAL.items() if name in lines[0]}
    runs = pl.DataFrame(lines, schema=_RUN_LABELS | _FIGURES | optional)
    return runs, _coefficients(arrays_by_run, runs, questions)


def _coefficients(arrays_by_run: list[dict[str, Any]], runs: pl.DataFrame, questions: Questions) -> pl.DataFrame:
    """Make a line for each listed level of each run, with the level's name, its estimates and the run's labels."""
    columns = {}
    for name in arrays_by_run[0]:
        columns[name] = np.concatenate([arrays[name] for arrays in arrays_by_run])
    floats = pl.col(pl.Float64)
    estimates = pl.DataFrame(columns).with_columns(
        pl.col("flip").replace("", None), pl.when(floats.is_finite()).then(floats)
    )

    levels = [(name, level) for name in questions.design.predictors for level in questions.table.levels[name]]
    level_names = pl.DataFrame(levels, schema=["predictor", "level"], orient="row")[estimates["place"]]

    run_of_line = np.repeat(np.arange(runs.height), runs["levels"])
    run_labels = runs.select(*_RUN_LABELS, "flag", pl.selectors.by_name("rho", require_all=False))[run_of_line]
    return level_names.hstack(estimates).hstack(run_labels)


def published(frame: pl.DataFrame, questions: Questions, taken: set[str]) -> pl.DataFrame:
    """Put the split columns and the response in front of a table. A split column with a `taken` name gets a prefix."""
    split_by = questions.design.split_by
    columns: dict[str, pl.Series] = {}
    for axis, name in enumerate(split_by):
        other_splits = set(split_by) - {name}
        reserved = {*taken, "response", *columns, *other_splits}
        free_name = name
        while free_name in reserved:
            free_name = f"key_{free_name}"
        places = [question.split[axis] for question in questions.asked]
        columns[free_name] = questions.table.typed(name).gather(places)
    columns["response"] = pl.Series([question.response for question in questions.asked])
    by_regression = pl.DataFrame(columns)
    return by_regression[frame["regression"]].hstack(frame.drop("place", strict=False))


def conclusions(runs: pl.DataFrame, coefficients: pl.DataFrame, judge: InferenceJudge) -> dict[str, object]:
    """Return the parts of the summary that say what the truth concludes, and how far the releases agree."""
    release = [*RELEASE, "rho"] if "rho" in runs.columns else RELEASE
    return {
        "regressions": _regressions(judge),
        "results": _results(runs, by=release),
        "results_by_regression": _results(runs, by=[*release, "regression"]),
        "comparisons": _compare_mechanisms(runs),
        "odds_ratios": _odds_ratios(coefficients, release),
    }


def _regressions(judge: InferenceJudge) -> list[dict[str, object]]:
    """Describe each regression, as it is on the truth."""
    questions = judge.questions
    lines: list[dict[str, object]] = []
    for index, question in enumerate(questions.asked):
        importances = None
        if judge.importances:
            shares = judge.importances[index]
            importances = {judge.design.predictors[place]: shares[place] for place in ranking(shares)}
        lines.append(
            {
                "title": questions.title(question),
                "response": question.response,
                "event": questions.event(question.response),
                "split": questions.split_labels(question),
                "references": questions.reference_labels(question),
                "records": int(question.truth.sum()),
                "tests": question.answer.tests,
                "flag": question.answer.flag,
                "importances": importances,
                "ceiling": judge.ceilings[index],
            }
        )
    return lines


def _results(runs: pl.DataFrame, by: list[str]) -> list[dict[str, object]]:
    """Return the mean figures of each group of runs, with their intervals and its passes, flips and flags."""
    levels = pl.sum("levels").clip(1)
    means = [
        pl.mean("odds_ratio_distance"),
        (pl.sum(TYPE_I) / levels).alias("type_i_rate"),
        (pl.sum(TYPE_II) / levels).alias("type_ii_rate"),
        pl.mean("good_run").alias("good_runs"),
        pl.mean("kendall_tau"),
    ]
    tallies = [pl.col("repeat").n_unique().alias("repeats")]
    if "passed" in runs.columns:
        failed_repeats = pl.col("repeat").filter(~pl.col("passed")).n_unique()
        tallies += [pl.col("passed").all(), (pl.col("repeat").n_unique() - failed_repeats).alias("passes")]
    either_flag = pl.coalesce("flag", "truth_flag")
    groups = runs.group_by(by, maintain_order=True).agg(
        pl.len().alias("runs"),
        *tallies,
        *means,
        pl.sum(*FLIPS),
        flagged=either_flag.count(),
        flags=pl.struct([(either_flag == flag).sum().alias(flag) for flag in FLAGS]),
    )
    # A release's regressions share its noise, so only the repeats are independent.
    by_repeat = runs.group_by(*by, "repeat", maintain_order=True).agg(*means, pl.sum("levels"), regressions=pl.len())
    return [
        line | {"intervals": _intervals(repeats)}
        for line, repeats in zip(groups.to_dicts(), by_repeat.partition_by(by), strict=True)
    ]


def _intervals(repeats: pl.DataFrame) -> dict[str, dict[str, float | None]]:
    """Return the 95% interval of each figure's mean over the repeats of one group."""
    levels = repeats["levels"][0]
    regressions = repeats["regressions"][0]
    return {
        "type_i_rate": digest.share_interval(repeats["type_i_rate"], levels),
        "type_ii_rate": digest.share_interval(repeats["type_ii_rate"], levels),
        "good_runs": digest.share_interval(repeats["good_runs"], regressions),
        "odds_ratio_distance": digest.interval(repeats["odds_ratio_distance"]),
        "kendall_tau": digest.interval(repeats["kendall_tau"]),
    }


def _compare_mechanisms(runs: pl.DataFrame) -> dict[str, object] | None:
    """Compare the mechanisms by the share of conclusions that they keep. Return None for a brought release."""
    if runs["epsilon"].has_nulls():
        return None
    share_flipped = pl.sum_horizontal(*FLIPS).sum() / pl.sum("levels").clip(1)
    by_release = runs.group_by(*RELEASE, "repeat", maintain_order=True).agg(conclusions_kept=1 - share_flipped)
    return digest.compare(by_release, [], "conclusions_kept")


def _odds_ratios(coefficients: pl.DataFrame, release: list[str]) -> list[dict[str, object]]:
    """Describe each level under each mechanism and ε: its odds ratio on both sides, and how often it flipped.

    The release's bounds are the range of the repeats or, if there is only one, its 95% interval.
    """
    ratio = pl.col("release_odds_ratio")
    is_single = pl.len() == 1
    lines = coefficients.group_by(*release, "regression", "place").agg(
        pl.first("predictor", "level", "truth_odds_ratio", "truth_low", "truth_high"),
        ratio.median(),
        release_low=pl.when(is_single).then(pl.first("release_low")).otherwise(ratio.min()),
        release_high=pl.when(is_single).then(pl.first("release_high")).otherwise(ratio.max()),
        **{kind: (pl.col("flip") == kind).sum() for kind in FLIPS},
    )
    return lines.sort(*RELEASE, "regression", "place").drop("place").to_dicts()
