"""The page on which a team rates plots, blind."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fastscore.core.errors import InputError, io_failure
from fastscore.core.stores import Location
from fastscore.core.validation import choice, listed, switch
from fastscore.report.html.page import Page, destination, render_from, require_extra, save
from fastscore.results.schema import SUMMARY
from fastscore.studies.ratings.files import FORMAT_VERSION, KIND, LEVELS
from fastscore.studies.ratings.plots import PICTURES, PLOTS, Folder, Locations, read_folders
from fastscore.studies.tasks import TASKS


class _PlotPair(NamedTuple):
    """The two pictures of one plot, and the tasks for which it is rated."""

    size: int  # The number of bins a side.
    truth: list[int]
    release: list[int]
    tasks: list[str]


def build_rating_page(
    folders: Locations,
    out: Location | None = None,
    *,
    task: str | Sequence[str] | None = None,
    overwrite: bool = False,
    quiet: bool | None = None,
) -> Page:
    """Make one offline page that collects ratings of the plots in `scatter`'s folders. It shows the truth.

    Each plot is rated for every `task`: by default its folder's, or all three if the folder has none.

    >>> plot = dict(x="distance", y="air_time", grid=32, measures="ms_ssim")
    >>> plots = fs.scatter("data/points.csv", **plot, release="data/points.csv", out="study").plots
    >>> plots["plot"][0] in build_rating_page("study", "rate.html", task="clusters").html
    True
    """
    require_extra()
    chosen_tasks = [choice("task", name, list(TASKS)) for name in listed(task)]
    if task is not None and not chosen_tasks:
        raise InputError(f"--task is empty: name some of {', '.join(TASKS)}.")
    path = None if out is None else destination(out, switch("overwrite", overwrite))
    studies = read_folders(folders, pictures=True)
    if path and _is_input(path, studies):
        raise InputError(f"{out} is a file that the page is made from: give --out another name.")

    data = _page_data(_plot_pairs(studies, chosen_tasks))
    page = render_from(__package__, "rating.html", blocks=data["blocks"], levels=LEVELS, data=data)
    if path:
        try:
            save(page, path)
        except OSError as error:
            raise io_failure(error) from error
    return page


def _is_input(path: Path, studies: list[Folder]) -> bool:
    """Say whether a path is one of the files from which the page is made."""
    input_files = [study.path / name for study in studies for name in (SUMMARY, PLOTS)]
    return path.exists() and any(path.samefile(file) for file in input_files)


def _plot_pairs(studies: list[Folder], chosen_tasks: list[str]) -> dict[str, _PlotPair]:
    """Return the plots of all the studies, in the order of their ids.

    The ids are random, so their order tells nothing. Nothing else about a plot reaches the page.
    """
    pairs = {}
    for study in studies:
        default_tasks = [study.task] if study.task else list(TASKS)
        for plot, size, truth, release in study.plots.select("plot", "grid", *PICTURES).iter_rows():
            pairs[plot] = _PlotPair(size, truth, release, tasks=chosen_tasks or default_tasks)
    return {plot: pairs[plot] for plot in sorted(pairs)}


def _page_data(pairs: dict[str, _PlotPair]) -> dict[str, Any]:
    """Return what the page's script needs: the pictures, and a block of questions for each task."""
    truth_places: dict[str, int] = {}  # Many plots share a truth, which the page holds once.
    plots = {}
    for plot, pair in pairs.items():
        truth_place = truth_places.setdefault(_as_base64(pair.truth), len(truth_places))
        plots[plot] = {"size": pair.size, "truth": truth_place, "release": _as_base64(pair.release)}

    blocks = []
    for task, definition in TASKS.items():
        if asked := [plot for plot, pair in pairs.items() if task in pair.tasks]:
            blocks.append({"task": task, "definition": definition, "plots": asked})

    # A browser keeps a rater's work under this id, so pages with the same questions share it.
    questions = json.dumps([(block["task"], block["plots"]) for block in blocks])
    return {
        "id": hashlib.sha256(questions.encode()).hexdigest()[:16],
        "file": {"kind": KIND, "format_version": FORMAT_VERSION},
        "blocks": blocks,
        "plots": plots,
        "truths": list(truth_places),
    }


def _as_base64(shades: list[int]) -> str:
    return base64.b64encode(bytes(shades)).decode()
