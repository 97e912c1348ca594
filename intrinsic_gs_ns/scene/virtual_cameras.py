"""Cameras for a scene that came without any.

Candidates back away from random Gaussians until a good share of the scene is in view, or a wall is in the
way. That one rule circles an object, stays inside a room and flies over open ground. A splat is sharp only
from where it was photographed, so thumbnails then pick the candidates that see the most Gaussians clearly.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..threads import map_threads
from .camera import Camera
from .framing import robust_bounds
from .gaussians import Gaussians
from .rotations import unit
from .rules import RasterRules

_FOV, _WIDTH, _HEIGHT = 58.0, 400, 300
_THUMBNAIL = 48
_CANDIDATES_A_VIEW = 5
_POOL, _SKETCH, _TARGETS = 100_000, 12_000, 2000
_SIGHT_CONE = np.cos(np.radians(14))
_RESOLVED_AREA = 12.0
"""Square pixels at which a Gaussian is best seen: smaller ones blur together, larger ones waste the view."""


@dataclass(frozen=True)
class _Sketch:
    """A few enlarged Gaussians that block light as the scene does, centred and about one unit across."""

    gaussians: Gaussians
    areas: np.ndarray
    """What each stand-in covers."""
    true_areas: np.ndarray
    """What each covered before it was enlarged."""
    typical_area: float
    targets: np.ndarray
    """An even sample of the scene's positions."""


def virtual_cameras(gaussians: Gaussians, up: np.ndarray, count: int, *, seed: int = 0) -> tuple[Camera, ...]:
    """Views of the scene's detailed parts. The first shows the most, and each next one adds the most."""
    if not gaussians.usable.any():
        return ()
    centre, radius = robust_bounds(gaussians)
    sketch = _sketch(gaussians, centre, radius, np.random.default_rng(seed))

    def attempt(number: int) -> tuple[np.ndarray, np.ndarray]:
        sight_line = _propose(sketch, up, np.random.default_rng([seed, number]))
        return sight_line, _detail_seen(sketch, _camera(sight_line, up))

    lines, seen = zip(*map_threads(attempt, range(max(count, 8) * _CANDIDATES_A_VIEW)), strict=True)
    return tuple(_camera(centre + radius * lines[best], up) for best in _most_varied(np.array(seen), count))


def _camera(sight_line: np.ndarray, up: np.ndarray) -> Camera:
    return Camera.looking_at(sight_line[0], sight_line[1], up, fov=_FOV, width=_WIDTH, height=_HEIGHT)


def _sketch(gaussians: Gaussians, centre: np.ndarray, radius: float, random: np.random.Generator) -> _Sketch:
    rows = np.flatnonzero(gaussians.usable)
    pool = gaussians.diffuse().take(rows if len(rows) <= _POOL else np.sort(random.choice(rows, _POOL)))
    means = ((pool.means - centre) / radius).astype(np.float32)
    x, y, z = pool.scales.T.astype(np.float64) / radius
    opacities = pool.opacities.astype(np.float64) + 1e-6
    areas = np.pi * np.sqrt((x * y) ** 2 + (y * z) ** 2 + (z * x) ** 2) * opacities + 1e-20
    # Large Gaussians block the most, so they are kept more often and then stand for fewer.
    chances = np.minimum(np.sqrt(areas) / np.sqrt(areas).sum() * _SKETCH, 1)
    kept = np.flatnonzero(random.random(len(pool)) < chances)
    stands_for = len(rows) / len(pool) / chances[kept]
    few = pool.take(kept)
    # Growing every axis would thicken walls, so the thinnest stays as it is.
    grows = np.arange(3) != few.log_scales.argmin(axis=1)[:, None]
    log_scales = few.log_scales - np.log(radius) + grows * np.log(stands_for)[:, None] / 2
    even = random.choice(len(pool), _TARGETS, p=opacities / opacities.sum())
    few = replace(few, means=means[kept], log_scales=log_scales)
    return _Sketch(few, areas[kept] * stands_for, areas[kept], float(np.median(areas[even])), means[even])


def _propose(sketch: _Sketch, up: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(2, 3): a position and the point that it looks at."""
    target = sketch.targets[random.integers(_TARGETS)]
    ranges = np.sort(np.linalg.norm(sketch.targets - target, axis=1))
    wanted = 2.5 * ranges[int(_TARGETS * random.uniform(0.08, 0.5))] or 3.0
    level = random.normal(size=(4, 3))
    rises = random.uniform(0.1, 0.9, (4, 1))
    directions = np.cos(rises) * unit(level - np.outer(level @ up, up)) + np.sin(rises) * up
    distances = _free_distances(sketch, target, directions, min(ranges[4], 0.1 * wanted), wanted)
    # The longest way is often through a gap in a wall.
    second = np.argsort(distances)[-2]
    return np.array([target + distances[second] * directions[second], target])


def _free_distances(
    sketch: _Sketch, target: np.ndarray, directions: np.ndarray, start: float, wanted: float
) -> np.ndarray:
    """How far a camera can back away along each direction and still see the target."""
    offsets = sketch.gaussians.means - target
    ranges = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    in_cone = directions.astype(np.float32) @ offsets.T > _SIGHT_CONE * ranges
    near = np.flatnonzero(in_cone.any(axis=0) & (ranges > max(start, 1e-6 * wanted)))
    near = near[np.argsort(ranges[near])]
    blocked = np.minimum(sketch.areas[near] / (2 * np.pi * (1 - _SIGHT_CONE) * ranges[near] ** 2), 0.3)
    passed = (np.cumsum(in_cone[:, near] * blocked, axis=1) < 0.7).sum(axis=1)
    return np.minimum(0.8 * np.append(ranges[near], np.inf)[passed], wanted)


def _detail_seen(sketch: _Sketch, camera: Camera) -> np.ndarray:
    """For each stand-in, how many of the Gaussians that it stands for this view would resolve."""
    from ..rendering import open_frame

    rules = RasterRules(near=1e-4, antialiased=True)
    pixels = (
        open_frame(sketch.gaussians, camera.within(_THUMBNAIL), rules).weights() * (_WIDTH / _THUMBNAIL) ** 2
    )
    depths = sketch.gaussians.means @ camera.world_to_camera[2, :3] + camera.world_to_camera[2, 3]
    each = sketch.true_areas * camera.fx**2 / np.maximum(depths, 1e-6) ** 2
    fineness = 1 / (1 + sketch.true_areas / (3 * sketch.typical_area))
    return (fineness * pixels / (each + _RESOLVED_AREA)).astype(np.float32)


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
