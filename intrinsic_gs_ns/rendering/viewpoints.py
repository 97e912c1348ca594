"""Cameras for a scene that came without any.

A splat is sharp only from where it was photographed. So many cameras are tried on thumbnails, and those
that see the most Gaussians clearly are kept.
"""

from collections.abc import Sequence

import numpy as np

from ..scene import Camera, Gaussians
from ..scene.rotations import upright_axes
from ..threads import map_threads
from .sight_lines import Proposer, from_above, from_outside, suited_proposer
from .sketch import Sketch, detail_seen, draw_sketch

_FOV, _WIDTH, _HEIGHT = 58.0, 400, 300
_CANDIDATES_A_VIEW, _SPARE_CANDIDATES = 3, 100
_TRIALS = 18


def virtual_cameras(gaussians: Gaussians, up: np.ndarray, count: int, *, seed: int = 0) -> tuple[Camera, ...]:
    """Views of the scene's detailed parts. The first shows the most, and each next one adds the most."""
    if not gaussians.usable.any():
        return ()
    sketch = draw_sketch(gaussians, seed)
    return _best_views(sketch, up, suited_proposer(sketch, up), count, seed)


def showcase_cameras(gaussians: Gaussians, up: np.ndarray, count: int) -> tuple[Camera, ...]:
    """Views for people, who want to see the whole of a lone object and not only its detail."""
    if not gaussians.usable.any():
        return ()
    sketch = draw_sketch(gaussians, 0)
    if (propose := suited_proposer(sketch, up)) is not from_outside:
        return _best_views(sketch, up, propose, count, 0)
    axes = upright_axes(up)
    # Detail crowds at one end of many things, so the centre of mass would crop the other.
    middle = np.quantile(sketch.targets @ axes.T, [0.005, 0.995], axis=0).mean(axis=0) @ axes
    reach = np.quantile(np.linalg.norm(sketch.targets - middle, axis=1), 0.98) or 1.0
    turns = 2 * np.pi * (np.arange(count) / count + 0.1)
    positions = middle + 2.6 * reach * np.c_[np.cos(turns), np.sin(turns), np.full(count, 0.47)] @ axes
    return tuple(
        _camera(sketch.centre + sketch.radius * np.array([place, middle]), up) for place in positions
    )


def sharpness(sketch: Sketch, up: np.ndarray) -> float:
    """How much detail the better views from above show."""
    return float(np.sort(_try(sketch, up, from_above, _TRIALS, 0)[1].sum(axis=1))[-_TRIALS // 3 :].sum())


def _best_views(
    sketch: Sketch, up: np.ndarray, propose: Proposer, count: int, seed: int
) -> tuple[Camera, ...]:
    lines, seen = _try(sketch, up, propose, _SPARE_CANDIDATES + _CANDIDATES_A_VIEW * count, seed)
    return tuple(
        _camera(line, up) for line in sketch.centre + sketch.radius * lines[_most_varied(seen, count)]
    )


def _try(
    sketch: Sketch, up: np.ndarray, propose: Proposer, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """(count, 2, 3) sight lines, and the `detail_seen` along each."""

    def attempt(number: int) -> tuple[np.ndarray, np.ndarray]:
        line = propose(sketch, up, np.random.default_rng([seed, number]))
        return line, detail_seen(sketch, _camera(line, up))

    lines, seen = zip(*map_threads(attempt, range(count)), strict=True)
    return np.array(lines), np.array(seen)


def _camera(sight_line: np.ndarray, up: np.ndarray) -> Camera:
    return Camera.looking_at(sight_line[0], sight_line[1], up, fov=_FOV, width=_WIDTH, height=_HEIGHT)


def _most_varied(seen: np.ndarray, count: int) -> list[int]:
    """Pick rows of (candidates, stand-ins) greedily. What has been seen already is worth less each time."""
    best_seen = seen.max(axis=0) + 1e-9
    looks = np.zeros(seen.shape[1], np.float32)
    chosen: list[int] = []
    for _ in range(count):
        gains = seen @ (1 / (1 + looks))
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        looks += seen[chosen[-1]] / best_seen
    return chosen


def spread_cameras(cameras: Sequence[Camera], count: int, *, first: int = 0) -> tuple[Camera, ...]:
    """Up to `count` cameras, as unlike one another as possible, beginning with number `first`."""
    if not cameras:
        return ()
    positions = np.array([camera.position for camera in cameras])
    positions -= positions.mean(axis=0)
    spread = np.sqrt((positions**2).sum(axis=1).mean()) or 1.0
    poses = np.c_[positions / spread, [camera.world_to_camera[2, :3] for camera in cameras]]
    chosen = [first % len(cameras)]
    gaps = np.full(len(cameras), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, ((poses - poses[chosen[-1]]) ** 2).sum(axis=1))
        if gaps.max() < 1e-12:  # a fixed rig repeats its poses
            break
        chosen.append(int(gaps.argmax()))
    return tuple(cameras[index] for index in chosen)
