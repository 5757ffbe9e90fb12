"""The plots in the folders that `scatter` wrote."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.core.stores import Location
from fastscore.results.schema import FORMAT_VERSION, SUMMARY
from fastscore.studies.tasks import TASKS

Locations = Location | Iterable[Location]

PLOTS = "plots.parquet"
LABELS = pl.Schema(
    {
        "plot": pl.String(),
        "mechanism": pl.String(),
        "options": pl.String(),
        "epsilon": pl.Float64(),
        "grid": pl.Int64(),
        "scale": pl.String(),
    }
)
PICTURES = ("truth", "release")


class Folder(NamedTuple):
    """What rating needs from the folder of one scatter study."""

    path: Path
    task: str | None
    measures: list[str]
    plots: pl.DataFrame


def local_paths(locations: Locations, wanted: str) -> list[Path]:
    """Return one path or several as a list, and refuse none or a URL. A comma is part of a name."""
    given = [locations] if isinstance(locations, str | os.PathLike) else locations
    names = list(given) if isinstance(given, Iterable) else []
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError(f"Give the path of at least one {wanted}.")
    if urls := [name for name in names if stores.is_url(name)]:
        raise InputError(f"{stores.without_secrets(str(urls[0]))} is not on this machine: download it first.")
    return [Path(stores.local_path(name)) for name in names]


def read_folders(locations: Locations, *, pictures: bool) -> list[Folder]:
    """Read the labels and measures of each folder's plots and, with `pictures`, their shades."""
    folders = [
        _read_folder(path, pictures=pictures) for path in local_paths(locations, "folder written by scatter --out")
    ]
    folder_of_plot: dict[str, Folder] = {}
    for folder in folders:
        for plot in folder.plots["plot"]:
            first = folder_of_plot.setdefault(plot, folder)
            if first is not folder:
                raise InputError(f"{first.path} and {folder.path} hold the same plots: give each folder once.")
    return folders


def _read_summary(path: Path) -> dict[str, Any]:
    """Return the summary in a folder, after checking that `scatter` wrote it, in this format."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    try:
        summary = json.loads((path / SUMMARY).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        summary = None
    except OSError as error:
        raise InputError(f"{path / SUMMARY} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path / SUMMARY} is damaged: it is not JSON.") from None
    if not isinstance(summary, dict) or summary.get("study") != "scatter":
        raise InputError(f"{path} is not a folder written by scatter --out.")
    if summary.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} has a format that this version cannot read: upgrade fastscore.")
    return summary


def _read_folder(path: Path, *, pictures: bool) -> Folder:
    summary = _read_summary(path)
    damaged = InputError(f"{path} is damaged: its {PLOTS} is missing, or is not the one that scatter wrote.")
    try:
        task = summary["settings"].get("task")
        measures = list(summary["measures"])
        types = {**LABELS, **dict.fromkeys(measures, pl.Float64())}
        if pictures:
            types |= dict.fromkeys(PICTURES, pl.List(pl.UInt8))
        with open(path / PLOTS, "rb") as file:  # Given a name, Polars would read it as a pattern.
            plots = pl.read_parquet(file, columns=list(types)).select(list(types)).cast(pl.Schema(types))
    except (OSError, KeyError, TypeError, AttributeError, pl.exceptions.PolarsError):
        raise damaged from None
    if task not in (None, *TASKS) or not _are_sound(plots, pictures=pictures):
        raise damaged
    return Folder(path, task, measures, plots)


def _are_sound(plots: pl.DataFrame, *, pictures: bool) -> bool:
    """Say whether there are plots, each with an id of its own, a grid and, with `pictures`, a shade for every cell."""
    conditions = [pl.col("plot").is_not_null(), pl.col("plot").is_unique(), pl.col("grid") > 0]
    if pictures:
        conditions += [pl.col(name).list.drop_nulls().list.len() == pl.col("grid") ** 2 for name in PICTURES]
    return not plots.is_empty() and plots.filter(conditions).height == plots.height
