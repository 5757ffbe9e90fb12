"""A row at a time with SciPy, as the challenge's own scorer works."""

import numpy as np
from scipy.spatial.distance import jensenshannon


def score_row(truth: np.ndarray, release: np.ndarray) -> float:
    """One row's score."""
    truth_total, release_total = truth.sum(), release.sum()
    t = np.where(20 * truth >= truth_total, truth, 0)
    r = np.where(20 * release >= release_total, release, 0)
    t_max, r_max = t.max(), r.max()
    if (t_max == 0) != (r_max == 0) or (truth_total == 0) != (release_total == 0):
        return 0.0
    bp = 0.25 if abs(truth_total - release_total) > 500 else 0.0
    if t_max == 0:
        return 1.0 - bp
    jsd = jensenshannon(t, r, base=2)
    if np.isnan(jsd):  # Rounding took the divergence of proportional rows below 0.
        jsd = 0.0
    mpp = 0.2 * np.count_nonzero((r > 0) & (t == 0))
    rcp = 0.1 * np.count_nonzero(9 * t // t_max != 9 * r // r_max)
    return float(1.0 - min(jsd + mpp + bp + rcp, 1.0))


def score_rows(truth: np.ndarray, release: np.ndarray) -> np.ndarray:
    """Every row's score."""
    return np.array([score_row(t, r) for t, r in zip(truth, release, strict=True)])
