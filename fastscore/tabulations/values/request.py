"""All that `values` is told."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fastscore.core.errors import InputError
from fastscore.core.settings import Measures, Output, Setting, as_recorded
from fastscore.tabulations.opening import ReadingRequest
from fastscore.tabulations.values.design import ValuesDesign

KEY_OPTIONS = ("map_keys", "time_keys", "category", "time_unit")  # Those of `score` that say what a cell is.


class ValuesRequest(NamedTuple):
    """The options of one run, in their sections."""

    design: ValuesDesign
    reading: ReadingRequest
    size_classes: tuple[float, ...]
    output: Output

    @classmethod
    def pick(cls, options: Mapping[str, Any]) -> "ValuesRequest":
        """Sort flat keywords into their sections, and check them."""
        design, reading = ValuesDesign.pick(options), ReadingRequest.pick(options)
        keys = {name: options[name] for name in KEY_OPTIONS if options.get(name) is not None}
        columns = replace(reading.columns, **keys)
        if not (columns.map_keys or columns.time_keys or columns.category):
            raise InputError(
                "Name the columns that identify a cell, with at least one of --map, --time and --category."
            )
        if design.top and not columns.category:
            raise InputError("--top compares the largest categories: name their column with --category.")
        if design.nest and len(columns.map_keys) != 1:
            raise InputError("--nest needs one column of codes: name it, and no other, with --map.")
        size_classes = Measures.pick({"size_classes": options.get("size_classes")}).size_classes
        return cls(design, reading._replace(columns=columns), size_classes, Output.pick(options))

    def recorded(self) -> dict[str, Setting]:
        """Return the `settings` that a summary records."""
        keys = {name: as_recorded(getattr(self.reading.columns, name)) for name in KEY_OPTIONS}
        return keys | self.design.deciding() | self.reading.recorded() | {"size_classes": list(self.size_classes)}
