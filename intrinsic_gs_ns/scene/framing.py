"""Where a scene's content is, whatever lies far outside it."""

import numpy as np

from .gaussians import Gaussians


def solid_sample(gaussians: Gaussians, count: int = 20000) -> Gaussians:
    """An even sample of the Gaussians that are opaque enough to be surface."""
    rows = np.flatnonzero(gaussians.usable & (gaussians.opacity_logits > -1))
    if len(rows) < 100:
        rows = np.flatnonzero(gaussians.usable)
    if len(rows) > count:
        rows = np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
    return gaussians.diffuse().take(rows)


def robust_bounds(gaussians: Gaussians) -> tuple[np.ndarray, float]:
    """The centre and radius of a ball that holds nine Gaussians in ten."""
    sample = solid_sample(gaussians)
    if not len(sample):
        return np.zeros(3), 1.0
    points = sample.means.astype(np.float64)
    centre = np.median(points, axis=0)
    for _ in range(4):  # a trimmed mean turns with the scene; a median of coordinates does not
        distances = np.linalg.norm(points - centre, axis=1)
        radius = np.quantile(distances, 0.9)
        centre = points[distances <= radius].mean(axis=0)
    return centre, max(float(radius), 2 * float(np.median(sample.scales.max(axis=1)))) or 1.0
