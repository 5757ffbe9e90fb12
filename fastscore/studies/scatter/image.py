"""The recommended plot, as PNG and SVG."""

import io
import textwrap
from types import ModuleType
from typing import Any

import numpy as np

from fastscore.core.extras import from_extra
from fastscore.studies.scatter.view import described


def require_matplotlib() -> ModuleType:
    """Its figures, which unlike pyplot keep no global state."""
    return from_extra("matplotlib.figure", "studies", "Drawing the plot")


def _drawable(text: str) -> str:
    """Matplotlib warns of each letter that its font lacks."""
    from matplotlib import font_manager

    letters = font_manager.get_font(font_manager.findfont(font_manager.FontProperties())).get_charmap()
    return "".join(letter if ord(letter) in letters else "?" for letter in text)


def _lines(text: str) -> str:
    """Wrapped to the plot's width, since Matplotlib would cut both ends off."""
    return textwrap.fill(_drawable(" ".join(text.split())), 56, max_lines=3, placeholder="…")


def scatter_images(summary: dict[str, Any], shades: list[int]) -> dict[str, bytes]:
    """Each file, by name. It shows the release alone, and says so if that is simulated."""
    design, best = summary["settings"], summary["recommended"]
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
    axes.set_xlabel(_lines(design["x"]), parse_math=False)
    axes.set_ylabel(_lines(design["y"]), parse_math=False)
    axes.set_title(_lines(described(best)), parse_math=False, fontsize=11)
    if summary["simulation"]:
        figure.suptitle("SIMULATION: not for publication", color="#a3260f", fontweight="bold")
    images = {}
    for kind in ("png", "svg"):
        title = "Simulation" if summary["simulation"] else "Release"
        figure.savefig(buffer := io.BytesIO(), format=kind, dpi=150, metadata={"Title": title})
        images[f"plot.{kind}"] = buffer.getvalue()
    return images
