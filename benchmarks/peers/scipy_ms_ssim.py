"""MS-SSIM as its definition reads, with SciPy's separable filter. It imports nothing from fastscore."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

WEIGHTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])
C1, C2 = 0.01**2, 0.03**2


def draw(grid: np.ndarray) -> np.ndarray:
    """Shades from 0 to 1, on at least 256 × 256 pixels."""
    picture = (grid - grid.min()) / (np.ptp(grid) or 1)
    for axis, cells in enumerate(grid.shape):
        if cells < 256:
            picture = picture.take(((np.arange(256) + 0.5) * cells / 256).astype(int), axis)
    return picture


def blur(picture: np.ndarray) -> np.ndarray:
    """The valid part of an 11-tap Gaussian filter."""
    along_x = gaussian_filter1d(picture, 1.5, axis=0, radius=5)[5:-5]
    return gaussian_filter1d(along_x, 1.5, axis=1, radius=5)[:, 5:-5]


def pool(picture: np.ndarray) -> np.ndarray:
    """Means of 2 × 2 pixels. An odd last row or column is repeated."""
    if any(side % 2 for side in picture.shape):
        picture = np.pad(picture, [(0, side % 2) for side in picture.shape], mode="edge")
    return (picture[::2, ::2] + picture[1::2, ::2] + picture[::2, 1::2] + picture[1::2, 1::2]) / 4


def ms_ssim(truth: np.ndarray, release: np.ndarray) -> float:
    """The similarity of two grids."""
    a, b = draw(truth), draw(release)
    means = []
    for scale in range(5):
        mean_a, mean_b = blur(a), blur(b)
        product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
        similarity = (2 * (blur(a * b) - product) + C2) / (blur(a * a) + blur(b * b) - squares + C2)
        if scale == 4:
            similarity *= (2 * product + C1) / (squares + C1)
        means.append(max(similarity.mean(), 0))
        a, b = pool(a), pool(b)
    return float(np.prod(np.power(means, WEIGHTS)))
