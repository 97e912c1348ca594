"""Which way is up."""

from collections.abc import Sequence

import numpy as np

from ..graph import nearest_neighbours
from ..scene import Camera, Gaussians
from ..scene.framing import solid_sample
from ..scene.rotations import unit
from .sight_lines import from_outside, suited_proposer
from .sketch import draw_sketch
from .viewpoints import sharpness

USUAL_UP = (0.0, -1.0, 0.0)
"""Most splat files are upright along y. A lone object with no ground tells only which end is its top."""
_GROUND = 0.005
_SAMPLE = 12000
_NEIGHBOURS = 20
_PLANES = 10
_PARALLEL = 0.94  # cosine of 20 degrees


def estimate_up(gaussians: Gaussians, cameras: Sequence[Camera] = ()) -> np.ndarray:
    """(3,) the unit normal of the planes that things stand on.

    Cameras are held roughly upright, so where there are any they choose among the planes.
    """
    held = unit(-np.sum([camera.world_to_camera[1, :3] for camera in cameras], axis=0)) if cameras else None
    points = solid_sample(gaussians, _SAMPLE).means.astype(np.float64)
    points -= np.median(points, axis=0) if len(points) else 0
    planes = _large_planes(points) if len(points) > 5 * _NEIGHBOURS else []
    if held is not None and held.any():
        sideways = np.array([camera.world_to_camera[0, :3] for camera in cameras])
        for normal, _ in planes:
            # A camera that looks down tilts its own up direction, but keeps its x axis level.
            if abs(normal @ held) > 0.6 and np.abs(sideways @ normal).mean() < 0.2:
                return _levelled(points, normal * np.sign(normal @ held))
        return held
    if not planes:
        return np.array(USUAL_UP)
    normals, loads = map(np.array, zip(*planes, strict=True))
    cosines = normals @ normals.T
    totals = (cosines * (np.abs(cosines) > _PARALLEL)) @ loads
    best = np.argmax(totals * np.sign(loads))
    up, sketch = _levelled(points, normals[best] * (np.sign(totals[best]) or 1)), draw_sketch(gaussians, 0)
    certainty = 1.4
    if abs(totals[best]) < _GROUND * len(points) ** 1.5 and suited_proposer(sketch, up) is from_outside:
        up, certainty = np.array(USUAL_UP), 1.0
    # Things are photographed from above, so they are sharper from there.
    return -up if sharpness(sketch, -up) > certainty * sharpness(sketch, up) else up


def _levelled(points: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The nearby direction along which heights bunch most. A few degrees are a metre across a house."""
    radius = np.quantile(np.linalg.norm(points, axis=1), 0.7) or 1.0
    tilts = np.mgrid[-3:4, -3:4].reshape(2, -1).T @ np.linalg.svd(up[None])[2][1:]
    for step in (0.035, 0.01, 0.003):
        tried = unit(up + step * tilts)
        bins = np.clip(tried @ points.T / (0.7 * step * radius) + 500, 0, 1000).astype(int)
        up = tried[np.argmax([np.square(np.bincount(heights)).sum() for heights in bins])]
    return up


def _large_planes(points: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """The normal of each large plane, most populous first, and its load: positive on the normal's side."""
    neighbours, squared = nearest_neighbours(points.astype(np.float32), _NEIGHBOURS)
    reach = np.sqrt(squared[:, -1])
    around = points[neighbours] - points[neighbours].mean(axis=1, keepdims=True)
    spreads, frames = np.linalg.eigh(around.transpose(0, 2, 1) @ around)
    normals = frames[:, :, 0]
    flatness = np.exp(-8 * spreads[:, 0] / (spreads[:, 1] + 1e-300)) + 1e-9
    seeds = np.random.default_rng(0).choice(len(points), 200, p=flatness / flatness.sum())
    offsets = (points[seeds] * normals[seeds]).sum(axis=1)
    agree = _lie_in(points, normals, reach, normals[seeds], offsets)
    free = np.ones(len(points), bool)
    planes = []
    for _ in range(_PLANES):
        inside = agree[np.argmax(np.count_nonzero(agree & free, axis=1))] & free
        agree[:, inside] = False
        for _ in range(3):
            if inside.sum() < max(10, len(points) // 100):
                break
            centre = points[inside].mean(axis=0)
            variances, axes = np.linalg.eigh(np.cov(points[inside].T))
            inside = _lie_in(points, normals, reach, axes[:, :1].T, centre @ axes[:, :1])[0] & free
        else:
            free &= ~inside
            local = (points - centre) @ axes / np.sqrt(variances[[1, 1, 2]].clip(1e-30))
            # Only what rises from the plane's middle stands on it. Its rim may as well be a box's edge.
            is_over = np.hypot(local[:, 1], local[:, 2]) < 1.3
            rises = is_over & (np.abs(normals @ axes[:, 0]) < 0.8)
            heights = local[rises, 0]
            load = np.sum(np.tanh(heights * 30) * np.exp(-2 * np.abs(heights)))
            # Any slice through foliage has plenty on both sides, so the plane itself counts for more.
            planes.append((axes[:, 0], float(np.sign(load) * np.sqrt(abs(load)) * flatness[inside].sum())))
    return planes


def _lie_in(
    points: np.ndarray, normals: np.ndarray, reach: np.ndarray, plane_normals: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """(planes, points) bool."""
    is_near = np.abs(plane_normals @ points.T - offsets[:, None]) < 0.6 * reach
    return is_near & (np.abs(plane_normals @ normals.T) > _PARALLEL)
