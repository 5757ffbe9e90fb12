"""The public function `ratings`, which turns raters' files into medians, agreement and a ranking of the measures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fastscore.core.errors import plural, quoted
from fastscore.core.stores import Location
from fastscore.studies.display import DisplayedStudy
from fastscore.studies.folder import publish, stamped, study_folder
from fastscore.studies.ratings import figures
from fastscore.studies.ratings.files import read_answers
from fastscore.studies.ratings.plots import Locations, read_folders

RATINGS = "ratings.parquet"
MEDIANS = "medians.parquet"
LEAST_ICC = 0.6  # What Panavas et al. asked of their raters.


@dataclass(frozen=True, repr=False)
class Ratings(DisplayedStudy):
    """What a team's ratings say."""

    summary: dict[str, Any]
    ratings: pl.DataFrame  # A line for each rater, plot and task. An unanswered question has a null rating.
    medians: pl.DataFrame  # A line for each plot and task that has a rating, with the plot's labels and measures.
    path: str | None = field(default=None, compare=False)  # The folder that `load` read it from.


def ratings(
    folders: Locations,
    files: Locations,
    *,
    out: Location | None = None,
    overwrite: bool = False,
    quiet: bool | None = None,
) -> Ratings:
    """Digest the `files` that raters saved from the page of these `folders`. With `out`, write a folder.

    >>> plot = dict(x="distance", y="air_time", grid=32, measures="ms_ssim")
    >>> plots = fs.scatter("data/points.csv", **plot, release="data/points.csv", out="study").plots
    >>> answers = [{"plot": plots["plot"][0], "task": "clusters", "rating": 3}]
    >>> saved = {"kind": "fastscore ratings", "format_version": 1, "rater": "rater 1", "ratings": answers}
    >>> _ = Path("rater.json").write_text(json.dumps(saved))
    >>> ratings("study", "rater.json").medians["median"].to_list()
    [3.0]
    """
    study = _analyse(folders, files)
    if out is not None:
        with study_folder({"out": out, "overwrite": overwrite}, [RATINGS, MEDIANS]) as pending:
            publish(pending, study.summary, {RATINGS: study.ratings, MEDIANS: study.medians})
    return study


def _analyse(folders: Locations, files: Locations) -> Ratings:
    """Read the scatter studies and the raters' files, and work out every figure."""
    studies = read_folders(folders, pictures=False)
    plots = pl.concat([study.plots for study in studies], how="diagonal")
    measures = list(dict.fromkeys(measure for study in studies for measure in study.measures))
    answers = read_answers(files, known_plots=set(plots["plot"]))
    rated = answers.drop_nulls("rating")

    rating = pl.col("rating")
    medians = rated.group_by(figures.QUESTION).agg(median=rating.median(), raters=pl.len())
    medians = medians.join(plots, on="plot").sort(figures.QUESTION)
    raters = answers.group_by("rater").agg(rated=rating.count(), asked=pl.len(), mean_rating=rating.mean())
    rated_plots = medians["plot"].n_unique()
    findings: dict[str, Any] = {
        "plots": rated_plots,
        "questions": medians.height,
        "unrated_plots": plots.height - rated_plots,
        "unrated_questions": answers.n_unique(figures.QUESTION) - medians.height,
        "raters": raters.sort("rater").to_dicts(),
        "agreement": figures.agreement(rated, raters.height),
        **figures.rank_measures(medians, measures),
        "mechanisms": figures.mean_ratings(medians),
    }
    findings["warnings"] = list(_warnings(findings))
    return Ratings(summary=stamped("ratings", findings), ratings=answers, medians=medians)


def _warnings(findings: dict[str, Any]) -> Iterator[str]:
    questions = findings["questions"]
    agreement = findings["agreement"]
    for rater in findings["raters"]:
        if rater["rated"] < rater["asked"]:
            yield f"{quoted(rater['rater'])} answered {rater['rated']:,} of {plural(rater['asked'], 'question')}."

    if len(findings["raters"]) == 1:
        yield "There is one rater: the medians are that rater's ratings, and agreement is undefined."
    elif partly_answered := questions - agreement["icc_questions"]:
        yield (
            f"Not every rater answered {partly_answered:,} of the {plural(questions, 'rated question')}. "
            "There the median is of the ratings given, and the ICC leaves the question out."
        )
    for noun, unrated in [("question", findings["unrated_questions"]), ("plot", findings["unrated_plots"])]:
        if unrated:
            yield f"Left out, because nobody gave a rating: {plural(unrated, noun)}."
    if agreement["icc"] is not None and agreement["icc"] < LEAST_ICC:
        yield f"The raters' ICC is under {LEAST_ICC}: agree on the scale over some examples, and rate again."

    for line in findings["measures"]:
        if missing := questions - line["questions"]:
            yield f"{quoted(line['measure'])} has no value for {plural(missing, 'question')}, which its τ leaves out."
    if findings["best_measure"] is None:
        yield f"No measure's τ is significant at {figures.SIGNIFICANCE}, so none is named the best."
