"""Which releases a path such as `releases/{name}.csv` names."""

import os
from collections.abc import Iterable, Sequence

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.tables.locating.files import File
from fastscore.tables.source import OpenOptions, Source, find_column, sentence, values_of


def without_other_tables(files: list[File], label: str, open_options: OpenOptions) -> list[File]:
    """Leave out the files of the run's other tables, such as a truth that lies among its releases."""
    folders = tuple(map(_as_folder, open_options.other_tables))
    others = [file.name for file in files if _as_folder(file.name).startswith(folders)]
    if not others or len(others) == len(files):  # If nothing else is there, these are meant.
        return files
    names = first_few([os.path.basename(name) for name in others], 3)
    text = f"In {label}, files that this run reads as its truth, holdout or lookup were skipped: {names}."
    open_options.warnings.append(Notice("not-a-candidate", text))
    return [file for file in files if file.name not in others]


def _as_folder(location: str) -> str:
    """Spell a location in one way, so that it is the start of whatever it is or holds."""
    path = (
        stores.without_secrets(location) if stores.is_url(location) else os.path.realpath(stores.local_path(location))
    )
    return path.rstrip("/") + "/"


def candidates_among(files: Sequence[File], placeholders: Sequence[str]) -> pl.DataFrame:
    """Return the different values that the paths of some files have for the placeholders."""
    values = {name: [file.partition[name] for file in files] for name in placeholders}
    return pl.DataFrame(values, schema=dict.fromkeys(values, pl.String)).unique(maintain_order=True)


def check_own_column(placeholder: str, sources: Iterable[Source], open_options: OpenOptions) -> None:
    """Object if the files store a column of a placeholder's name, which wins, and it does not tell them apart."""
    if find_column(placeholder, open_options.key_names):
        return
    seen: set[str] = set()
    for source in sources:
        column = find_column(placeholder, source.sample.columns)
        values = set(values_of(source.sample, column).cast(pl.String).drop_nulls()) if column else set()
        if values & seen:
            text = (
                f"{sentence(source.label)} has a column {quoted(placeholder)} of its own, which hides "
                f"{{{placeholder}}} in the path and does not tell the files apart. If each is a release, put another "
                "word in the braces, and give that to --by."
            )
            if find_column(placeholder, open_options.by):
                raise InputError(text)
            open_options.warnings.append(Notice("pooled-candidates", text))
            return
        seen |= values
