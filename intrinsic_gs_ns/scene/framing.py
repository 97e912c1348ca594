"""Where a scene's content is, whatever lies far outside it."""

from dataclasses import replace

import numpy as np

from .camera import Camera
from .gaussians import Gaussians

_REMOTE = 40


def bulk(points: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the box that leaves this share of (N, D) points beyond each of its sides."""
    ranked, spare = np.sort(np.ascontiguousarray(points.T)), round(share * (len(points) - 1))
    return ranked[:, spare], ranked[:, -1 - spare]


def without_remote(gaussians: Gaussians) -> Gaussians:
    """Leave out what lies very far from the bulk, such as the sky sphere that phone scanners add."""
    if not len(gaussians):
        return gaussians
    distances = np.linalg.norm(
        gaussians.means - np.median(gaussians.means, axis=0).astype(np.float64), axis=1
    )
    return gaussians.take(np.flatnonzero(distances <= (_REMOTE * np.quantile(distances, 0.4) or np.inf)))


def solid_sample(gaussians: Gaussians, count: int = 20000) -> Gaussians:
    """An even sample of the Gaussians that are opaque enough to be surface."""
    rows = np.flatnonzero(gaussians.usable & (gaussians.opacity_logits > -1))
    if len(rows) < 100:
        rows = np.flatnonzero(gaussians.usable)
    if len(rows) > count:
        rows = np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
    return without_remote(gaussians.diffuse().take(rows))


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


def normalised(gaussians: Gaussians, centre: np.ndarray, radius: float) -> Gaussians:
    """In float32, with this ball as the unit ball."""
    means = ((gaussians.means - centre) / radius).astype(np.float32)
    return replace(gaussians, means=means, log_scales=gaussians.log_scales - np.float32(np.log(radius)))


def normalised_camera(camera: Camera, centre: np.ndarray, radius: float) -> Camera:
    """The same view of `normalised` Gaussians."""
    pose = camera.world_to_camera.copy()
    pose[:3, 3] = (pose[:3, 3] + pose[:3, :3] @ centre) / radius
    return replace(camera, world_to_camera=pose)
