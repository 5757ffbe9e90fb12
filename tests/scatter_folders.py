"""Folders as `scatter` writes them, and files as the rating page saves them, made without either."""

import json

import numpy as np
import polars as pl


def scatter_folder(path, count=6, *, task=None, seed=0, grid=4, measures=None, **labels):
    """Write random plots, and return their table."""
    random = np.random.default_rng(seed)
    measures = measures or {"utility": random.random(count)}
    plots = pl.DataFrame(
        {
            "plot": [random.bytes(8).hex() for _ in range(count)],
            "mechanism": [("laplace", "dawa")[at % 2] for at in range(count)],
            "options": [""] * count,
            "epsilon": [(0.03125, 0.75)[2 * at // count] for at in range(count)],
            "grid": [grid] * count,
            "scale": ["linear"] * count,
            **{name: pl.Series(list(values), dtype=pl.Float64) for name, values in measures.items()},
            "truth": pl.Series([random.integers(256, size=grid**2).tolist()] * count, dtype=pl.List(pl.UInt8)),
            "release": pl.Series(random.integers(256, size=(count, grid**2)).tolist(), dtype=pl.List(pl.UInt8)),
            **labels,
        }
    )
    path.mkdir()
    plots.write_parquet(path / "plots.parquet")
    summary = {"study": "scatter", "format_version": 1, "measures": list(measures), "settings": {"task": task}}
    (path / "summary.json").write_text(json.dumps(summary))
    return plots


def rating_file(path, rater, plots, values, task="clusters", **changes):
    """One rating, or None, for each plot."""
    entries = [{"plot": plot, "task": task, "rating": value} for plot, value in zip(plots["plot"], values, strict=True)]
    document = {"kind": "fastscore ratings", "format_version": 1, "rater": rater, "ratings": entries}
    path.write_text(json.dumps(document | changes))
    return path
