"""Cutting a numeric column into levels."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.validation import listed, number


@dataclass(frozen=True)
class Cut:
    """Rising edges. Each belongs to the level above it."""

    edges: tuple[float, ...]

    @classmethod
    def parse(cls, column: str, edges: object) -> "Cut":
        """From a list, or text with commas."""
        values = tuple(number("cut", edge, -1e300, 1e300) for edge in listed(edges))
        if not values or any(low >= high for low, high in pairwise(values)):
            raise InputError(f"--cut needs rising numbers for {quoted(column)}, such as {column}=30,45,60.")
        return cls(values)

    @property
    def levels(self) -> list[str]:
        """Their labels, in order."""
        edges = [repr(edge).removesuffix(".0") for edge in self.edges]
        return [
            f"under {edges[0]}",
            *(f"{low} to under {high}" for low, high in pairwise(edges)),
            f"{edges[-1]} or more",
        ]

    def of_numbers(self, values: pl.Series) -> pl.Series:
        """Each number's label, and null for a missing one."""
        numbers = values.to_numpy() if values.dtype == pl.Float32 else values.cast(pl.Float64).to_numpy()
        places = np.searchsorted(np.array(self.edges, numbers.dtype), numbers, side="right")
        return pl.Series([*self.levels, None]).gather(np.where(np.isnan(numbers), len(self.edges) + 1, places))

    def of_text(self, text: pl.Series) -> pl.Series:
        """The same for canonical text, which may be a label already. Null also stands for what is neither."""
        is_label = text.is_in(self.levels).fill_null(False)
        return text.zip_with(is_label, self.of_numbers(text.cast(pl.Float64, strict=False)))
