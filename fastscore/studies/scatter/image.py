"""The recommended plot, as PNG and SVG."""

import io
import textwrap
from types import ModuleType
from typing import Any

import numpy as np

from fastscore.core.extras import from_extra
from fastscore.studies.scatter.view import described

LINES_AT_EACH_END = 3


def require_matplotlib() -> ModuleType:
    """Import Matplotlib's module of figures, which unlike pyplot keeps no global state."""
    return from_extra("matplotlib.figure", "studies", "Drawing the plot")


def _drawable(text: str) -> str:
    """Replace each letter that the font lacks with a question mark, since Matplotlib would warn of it."""
    from matplotlib import font_manager

    default_font = font_manager.findfont(font_manager.FontProperties())
    letters = font_manager.get_font(default_font).get_charmap()
    return "".join(letter if ord(letter) in letters else "?" for letter in text)


def _wrapped(text: str) -> str:
    """Wrap a text to the plot's width, since Matplotlib would cut both ends off."""
    one_line = " ".join(text.split())
    lines = textwrap.wrap(_drawable(one_line), width=56)
    if len(lines) > 2 * LINES_AT_EACH_END + 1:  # Names mostly differ at one end, and a title ends with its budget.
        lines[LINES_AT_EACH_END:-LINES_AT_EACH_END] = ["…"]
    return "\n".join(lines)


def scatter_images(summary: dict[str, Any], shades: list[int]) -> dict[str, bytes]:
    """Return each image by its file's name. It shows the release alone, and says so if that is simulated."""
    design = summary["settings"]
    best = summary["recommended"]
    figure = require_matplotlib().Figure(figsize=(6, 6.3), layout="constrained")
    axes = figure.subplots()
    axes.imshow(
        np.reshape(shades, (best["grid"], -1)).T,
        cmap="Greys",
        vmin=0,
        vmax=255,
        origin="lower",
        extent=(*design["x_range"], *design["y_range"]),
        aspect="auto",
        interpolation="none",
    )
    axes.set_xlabel(_wrapped(design["x"]), parse_math=False)
    axes.set_ylabel(_wrapped(design["y"]), parse_math=False)
    axes.set_title(_wrapped(described(best)), parse_math=False, fontsize=11)
    if summary["simulation"]:
        figure.suptitle("SIMULATION: not for publication", color="#a3260f", fontweight="bold")
    title = "Simulation" if summary["simulation"] else "Release"
    images = {}
    for kind in ("png", "svg"):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=kind, dpi=150, metadata={"Title": title})
        images[f"plot.{kind}"] = buffer.getvalue()
    return images
