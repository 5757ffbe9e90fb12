"""A small truth and release, and ways to reshape, save and compare them."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.core.wording import in_keywords
from tests.helpers import KEYS, ROOT, assert_same_figures, figures

LONG = KEYS | {"category": "kind"}

TRUTH = pl.DataFrame(
    {
        "area": ["north", "north", "Zürich", "Zürich", "01001", "01001"],
        "month": [1, 2, 1, 2, 1, 2],
        "theft": [1200, 1100, 40, 55, 9, 19],
        "fraud": [35, 0, 2500, 2400, 8, 18],
        "arson": [7, 120, 3, 0, 700, 650],
    }
)
RELEASE = TRUTH.with_columns(
    theft=pl.Series([1190, 1400, 0, 61, 90, 17]),
    fraud=pl.Series([80, 4, 2450, 1700, 0, 25]),
    arson=pl.Series([0, 110, 300, 2, 720, 600]),
)
SECRET = "918273"  # A truth count that no message may show.


def long(wide, keys=("area", "month")):
    return wide.unpivot(index=list(keys), variable_name="kind", value_name="count").filter(pl.col("count") != 0)


def records(wide, keys=("area", "month")):
    cells = long(wide, keys)
    return cells[np.repeat(np.arange(cells.height), cells["count"])].drop("count")


LAYOUTS = {"wide": lambda wide, keys=None: wide, "long": long, "records": records}


def shuffled(frame, seed=0):
    return frame.sample(fraction=1, shuffle=True, seed=seed)


def grid(areas, months, seed):
    """A larger wide table, in which one cell in five is 0."""
    counts = np.random.default_rng(seed).integers(0, 5, (areas * months, 4))
    keys = {"area": np.repeat(np.arange(areas), months), "month": np.tile(np.arange(months), areas)}
    return pl.DataFrame(keys | {f"kind {k}": counts[:, k] for k in range(4)})


def save(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def assert_same(result, expected=None):
    """The same figures as another result's: by default, that of the clean frames."""
    expected = expected or fs.score(TRUTH, RELEASE, **KEYS)
    assert_same_figures(figures(result.summary), figures(expected.summary))


def refusal(truth, release, **options):
    with pytest.raises(fs.InputError) as caught:
        fs.score(truth, release, **KEYS | options)
    return str(caught.value)


def assert_says(message, *words):
    """Each word is in the message. One with a flag may stand there as Python's keyword."""
    said = message.lower()
    missing = [word for word in words if word.lower() not in said and in_keywords(word).lower() not in said]
    assert missing == [], message


def warned(result):
    return "\n".join(result.summary["warnings"])


def python(*arguments, **options):
    """Start an interpreter that finds this copy of the package."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    with process:
        try:
            output, errors = process.communicate(timeout=300)
        finally:
            process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
