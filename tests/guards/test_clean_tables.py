"""A guess has to stay quiet on clean tables, in whatever order their lines are. CORPUS_SEEDS=200 tries more."""

import os

import numpy as np
import pytest

from tests.guards import corpus
from tests.tables.support import shuffled


@pytest.mark.parametrize("seed", range(int(os.environ.get("CORPUS_SEEDS", "6"))))
@pytest.mark.parametrize("kind", corpus.KINDS, ids=lambda kind: kind.__name__)
def test_no_refusal_and_no_warning(kind, seed):
    (truth, release), runs = kind(np.random.default_rng(seed))
    for command, options in runs.items():
        summary = command(truth, shuffled(release) if seed % 2 else release, **options).summary
        assert summary["warnings"] == [], command.__name__
