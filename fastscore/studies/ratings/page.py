"""The page on which a team rates plots, blind."""

import base64
import hashlib
import json
from collections.abc import Sequence

from fastscore.core.errors import InputError, io_failure
from fastscore.core.stores import Location
from fastscore.core.validation import choice, listed, switch
from fastscore.report.html.page import Page, destination, render_from, require_extra, save
from fastscore.results.schema import SUMMARY
from fastscore.studies.ratings.files import FORMAT_VERSION, KIND, LEVELS
from fastscore.studies.ratings.plots import PICTURES, PLOTS, Locations, read_folders
from fastscore.studies.tasks import TASKS


def build_rating_page(
    folders: Locations,
    out: Location | None = None,
    *,
    task: str | Sequence[str] | None = None,
    overwrite: bool = False,
    quiet: bool | None = None,
) -> Page:
    """One offline page that collects ratings of the plots in `scatter`'s folders. It shows the truth.

    Each plot is rated for every `task`: by default its folder's, or all three if the folder has none.

    >>> plot = dict(x="distance", y="air_time", grid=32, measures="ms_ssim")
    >>> plots = fs.scatter("data/points.csv", **plot, release="data/points.csv", out="study").plots
    >>> plots["plot"][0] in build_rating_page("study", "rate.html", task="clusters").html
    True
    """
    require_extra()
    chosen = [choice("task", name, list(TASKS)) for name in listed(task)]
    if task is not None and not chosen:
        raise InputError(f"--task is empty: name some of {', '.join(TASKS)}.")
    path = None if out is None else destination(out, switch("overwrite", overwrite))
    studies = read_folders(folders, pictures=True)
    if path and path.exists() and any(path.samefile(own.path / name) for own in studies for name in (SUMMARY, PLOTS)):
        raise InputError(f"{out} is a file that the page is made from: give --out another name.")
    drawn = {
        plot: (size, truth, release, chosen or ([folder.task] if folder.task else list(TASKS)))
        for folder in studies
        for plot, size, truth, release in folder.plots.select("plot", "grid", *PICTURES).iter_rows()
    }
    # The ids are random, so their order tells nothing. Nothing else about a plot reaches the page.
    ids = sorted(drawn)
    truths: dict[str, int] = {}
    plots = {}
    for plot in ids:
        size, truth, release, _ = drawn[plot]
        plots[plot] = {"size": size, "truth": truths.setdefault(_text(truth), len(truths)), "release": _text(release)}
    blocks = [
        {"task": name, "definition": definition, "plots": asked}
        for name, definition in TASKS.items()
        if (asked := [plot for plot in ids if name in drawn[plot][-1]])
    ]
    questions = json.dumps([(block["task"], block["plots"]) for block in blocks])
    data = {
        "id": hashlib.sha256(questions.encode()).hexdigest()[:16],
        "file": {"kind": KIND, "format_version": FORMAT_VERSION},
        "blocks": blocks,
        "plots": plots,
        "truths": list(truths),
    }
    page = render_from(__package__, "rating.html", blocks=blocks, levels=LEVELS, data=data)
    if path:
        try:
            save(page, path)
        except OSError as error:
            raise io_failure(error) from error
    return page


def _text(shades: list[int]) -> str:
    return base64.b64encode(bytes(shades)).decode()
