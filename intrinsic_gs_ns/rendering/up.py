"""Which way is up."""

from collections.abc import Sequence

import numpy as np

from ..formats.comments import USUAL_UP
from ..graph import nearest_neighbours
from ..scene import Camera, Gaussians, RasterRules
from ..scene.framing import robust_bounds, solid_sample
from ..scene.rotations import unit, upright_axes
from ..threads import map_threads
from .cpu_frame import CpuFrame

_GROUND = 0.005
"""The load from which a plane is the ground, and not just a side of something."""
_CAMERAS = 0.012
"""The load that upright cameras are worth."""
_HINT = 0.06
"""The sharpness that the file's word is worth, or that of its cameras."""
_SAMPLE = 12000
_NEIGHBOURS = 20
_PLANES = 10
_PARALLEL = 0.94  # cosine of 20 degrees


def estimate_up(
    gaussians: Gaussians, cameras: Sequence[Camera] = (), hint: np.ndarray | None = None
) -> np.ndarray:
    """(3,) the unit normal of the planes that things stand on.

    Cameras are held roughly upright, and a file may `hint` at up. Either can be in another frame than the
    Gaussians, so they only tip the balance.
    """
    points = solid_sample(gaussians, _SAMPLE).means.astype(np.float64)
    points -= np.median(points, axis=0) if len(points) else 0
    normals, loads = _large_planes(points)
    cosines = normals @ normals.T
    totals = (cosines * (np.abs(cosines) > _PARALLEL)) @ loads
    normals, totals = np.r_[normals, -normals], np.r_[totals, -totals]
    alone = _without_cameras(gaussians, points, normals, totals, hint)
    held = -np.mean([camera.world_to_camera[1, :3] for camera in cameras], axis=0) if cameras else np.zeros(3)
    if np.linalg.norm(held) < 0.3:
        return alone
    # A camera that looks down tilts its own up direction, but keeps its x axis level.
    sideways = np.array([camera.world_to_camera[0, :3] for camera in cameras])
    totals += _CAMERAS * ((normals @ unit(held) > 0.6) & (np.abs(normals @ sideways.T).mean(axis=1) < 0.2))
    aided = _levelled(points, normals[totals.argmax()]) if totals.max(initial=0) >= _GROUND else unit(held)
    if aided @ alone > _PARALLEL:
        return aided
    return aided if _sharpness(gaussians, aided) + _HINT > _sharpness(gaussians, alone) else alone


def _without_cameras(
    gaussians: Gaussians, points: np.ndarray, normals: np.ndarray, loads: np.ndarray, hint: np.ndarray | None
) -> np.ndarray:
    best = loads.max(initial=0)
    up = normals[loads.argmax()] if best else np.zeros(3)
    extents = np.ptp(np.quantile(points, [0.05, 0.95], axis=0), axis=0) if len(points) else np.zeros(3)
    # A nearly empty room has little load, but then the one other convention is a good guess.
    is_z_up = best > _GROUND / 4 and up[2] > 0.99 and extents[2] > 0.25 * extents.max()
    if best < _GROUND and not is_z_up:
        # A thing with no ground stands along the file's axis.
        axis = USUAL_UP if hint is None else hint
        return axis if _sharpness(gaussians, axis) + _HINT * (hint is not None) > 0 else -axis
    if hint is not None and up @ hint < -0.7 and best < 6 * _GROUND:
        up = up if 7 * best > _sharpness(gaussians, hint) + _HINT else -up
    return _levelled(points, up)


def _sharpness(gaussians: Gaussians, up: np.ndarray) -> float:
    """The log ratio of what shows from above and from below. Things are photographed from above."""
    sample = solid_sample(gaussians, 150_000)
    centre, radius = robust_bounds(sample)
    turns, rules = np.arange(6) * np.pi / 3, RasterRules(near=0.1 * radius)
    ring = 2.1 * radius * np.c_[np.cos(turns), np.sin(turns), np.ones(6)] @ upright_axes(up)

    def resolved(offset: np.ndarray) -> float:
        camera = Camera.looking_at(centre + offset, centre, up, fov=45, width=192, height=192)
        return float(np.sqrt(CpuFrame(sample, camera, rules).weights()).sum())

    above, below = np.reshape(map_threads(resolved, np.r_[ring, -ring]), (2, -1)).sum(axis=1) + 1
    return float(np.log(above / below))


def _levelled(points: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The nearby direction along which heights bunch most. A few degrees are a metre across a house."""
    radius = np.quantile(np.linalg.norm(points, axis=1), 0.7) or 1.0
    tilts = np.mgrid[-3:4, -3:4].reshape(2, -1).T @ upright_axes(up)[:2]
    for step in (0.035, 0.01, 0.003):
        tried = unit(up + step * tilts)
        bins = np.clip(tried @ points.T / (0.7 * step * radius) + 500, 0, 1000).astype(int)
        up = tried[np.argmax([np.square(np.bincount(heights)).sum() for heights in bins])]
    return up


def _large_planes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (P, 3) normals of the large planes, and their (P,) loads: positive on the normal's side."""
    points = np.unique(points, axis=0)
    if len(points) <= 5 * _NEIGHBOURS:
        return np.zeros((0, 3)), np.zeros(0)
    neighbours, squared = nearest_neighbours(points.astype(np.float32), _NEIGHBOURS)
    reach = np.sqrt(squared[:, -1])
    around = points[neighbours] - points[neighbours].mean(axis=1, keepdims=True)
    spreads, frames = np.linalg.eigh(around.transpose(0, 2, 1) @ around)
    normals = frames[:, :, 0]
    flatness = np.exp(-8 * spreads[:, 0] / (spreads[:, 1] + 1e-300)) + 1e-9
    seeds = np.random.default_rng(0).choice(len(points), 200, p=flatness / flatness.sum())
    offsets = (points[seeds] * normals[seeds]).sum(axis=1)
    agree = _lie_in(
        *(values.astype(np.float32) for values in (points, normals, reach, normals[seeds], offsets))
    )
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
            planes.append([*axes[:, 0], np.sign(load) * np.sqrt(abs(load)) * flatness[inside].sum()])
    table = np.reshape(planes, (-1, 4))
    return table[:, :3], table[:, 3] / len(points) ** 1.5


def _lie_in(
    points: np.ndarray, normals: np.ndarray, reach: np.ndarray, plane_normals: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """(planes, points) bool."""
    is_near = np.abs(plane_normals @ points.T - offsets[:, None]) < 0.6 * reach
    return is_near & (np.abs(plane_normals @ normals.T) > _PARALLEL)
