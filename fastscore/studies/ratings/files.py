"""The files that the rating page saves."""

import json
import unicodedata
from collections.abc import Set
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fastscore.core.errors import InputError, plural, quoted
from fastscore.studies.ratings.plots import Locations, local_paths
from fastscore.studies.tasks import TASKS

KIND = "fastscore ratings"
FORMAT_VERSION = 1
# The scale of Panavas et al., from 0 to 3: a name, and how the rater feels.
LEVELS = (
    ("Lost", "Nothing here makes me believe that the feature is there."),
    ("Hinted at", "It may be there, but it is faint, or I am unsure."),
    ("Partly preserved", "I am sure that it is there, but it is clearly worse than in the truth."),
    ("Well preserved", "I am sure that it is there, and it is close to the truth."),
)
ANSWERS = pl.Schema({"rater": pl.String(), "plot": pl.String(), "task": pl.String(), "rating": pl.Int64()})

Answers = dict[tuple[str, str], int | None]  # By plot and task. None is a question that was asked and left open.


class _SourcedRating(NamedTuple):
    """A rater's answer to one question, and the file that it came from."""

    rating: int | None
    path: Path


def read_answers(files: Locations, known_plots: Set[str]) -> pl.DataFrame:
    """Return a row for each rater and question. A rater's files fill each other's gaps, and must not disagree."""
    first_spellings: dict[str, str] = {}  # Names that differ only in case or Unicode form are one rater's.
    merged: dict[tuple[str, str, str], _SourcedRating] = {}  # By rater, plot and task.
    for path in local_paths(files, "file saved by the rating page"):
        name, answers = _read_file(path)
        if unknown := {plot for plot, _ in answers} - known_plots:
            raise InputError(
                f"{path} is about {plural(len(unknown), 'plot')} that these folders do not hold. "
                "Give the very folders that its page was made from: a new run of scatter makes new plots."
            )
        folded_name = unicodedata.normalize("NFKC", name).casefold()
        rater = first_spellings.setdefault(folded_name, name)
        for (plot, task), rating in answers.items():
            earlier = merged.get((rater, plot, task))
            if earlier is None or earlier.rating is None:
                merged[rater, plot, task] = _SourcedRating(rating, path)
            elif rating is not None and rating != earlier.rating:
                raise InputError(
                    f"The rater {quoted(rater)} is given twice, in {earlier.path} and {path}, with different ratings. "
                    "To join them, load the later file and then the earlier into the rating page, and save. "
                    "If these are two people, change the name in one file."
                )
    rows = [(rater, plot, task, answer.rating) for (rater, plot, task), answer in merged.items()]
    return pl.DataFrame(rows, schema=ANSWERS, orient="row").sort("rater", "task", "plot")


def _read_document(path: Path) -> dict[str, Any]:
    """Return the JSON of a file, after checking that the rating page saved it, in this format."""
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged, or was not saved by the rating page: it is not JSON.") from None
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise InputError(f"{path} was not saved by the rating page.")
    if document.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} has a format that this version cannot read: upgrade fastscore.")
    return document


def _read_file(path: Path) -> tuple[str, Answers]:
    """Return the rater's name and the answers in one file."""
    document = _read_document(path)
    name = document.get("rater")
    entries = document.get("ratings")
    if not isinstance(name, str) or not name.strip() or not isinstance(entries, list):
        raise InputError(f"{path} is damaged: it needs a rater's name and a list of ratings.")
    answers: Answers = {}
    for position, entry in enumerate(entries, 1):
        where = f"{path}, entry {position}"
        match entry:
            case {"plot": str(plot), "task": str(task), "rating": rating} if task in TASKS:
                is_level = type(rating) is int and 0 <= rating < len(LEVELS)  # `isinstance` would let true pass.
                if rating is not None and not is_level:
                    raise InputError(f"{where}: a rating is the number 0, 1, 2 or 3, not {quoted(rating)}.")
                if (plot, task) in answers:
                    raise InputError(f"{where}: this plot and task are in the file twice.")
                answers[plot, task] = rating
            case _:
                raise InputError(f"{where}: it needs a plot, a rating, and a task among {', '.join(TASKS)}.")
    if all(rating is None for rating in answers.values()):
        raise InputError(f"{path} holds no rating yet: leave it out.")
    # JSON can hold half of a character, which Parquet cannot.
    return name.strip().encode(errors="backslashreplace").decode(), answers
