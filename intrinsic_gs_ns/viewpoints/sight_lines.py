"""Random places to look from, each as a (2, 3) position and the point that it looks at."""

import numpy as np

from ..scene import Camera
from ..scene.rotations import unit
from .sketch import Sketch

_SIGHT_CONE = np.cos(np.radians(14))


def find_storey(sketch: Sketch, up: np.ndarray) -> tuple[float, float] | None:
    """The heights of the floor and the ceiling, where most of the scene lies between such a pair."""
    height = float(np.median(sketch.targets @ up))
    spots = (sketch.targets[:9] + sketch.targets[9:18]) / 2  # midway between two Gaussians is mostly air
    spots = spots + np.outer(height - spots @ up, up)

    def clearance(way: np.ndarray) -> float:
        cameras = [Camera.looking_at(spot, spot + way, up, fov=50, width=16, height=16) for spot in spots]
        return float(np.quantile([sketch.depths(camera) for camera in cameras], 0.7, method="lower"))

    above, below = clearance(up), clearance(-up)
    return (height - below, height + above) if np.isfinite(above + below) else None


def from_above(sketch: Sketch, up: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """From above and the side, far enough to see a good share of the scene, unless something is in the way."""
    target, start, wanted = _aim(sketch, random)
    directions = _directions(up, random.uniform(0.1, 0.9, 4), random)
    distances = np.minimum(_free_distances(sketch, target, directions, start), wanted)
    second = np.argsort(distances)[-2]  # the longest way is often through a gap in a wall
    return np.array([target + distances[second] * directions[second], target])


def from_indoors(
    sketch: Sketch, up: np.ndarray, random: np.random.Generator, storey: tuple[float, float]
) -> np.ndarray:
    """From about eye level, and by preference along a line that ends at a wall."""
    target, start, wanted = _aim(sketch, random)
    floor, ceiling = storey
    climb = floor + random.uniform(0.4, 0.75) * (ceiling - floor) - target @ up
    ways = np.minimum(random.uniform(0.6, 1.5, 6) * (ceiling - floor), wanted)
    directions = _directions(up, np.arcsin(np.clip(climb / ways, -0.8, 0.8)), random)
    free = _free_distances(sketch, target, directions, start)
    distances = np.minimum(free, ways)
    best = np.argmax(distances * np.where(np.isfinite(free), 1, 0.3))
    return np.array([target + distances[best] * directions[best], target])


def _aim(sketch: Sketch, random: np.random.Generator) -> tuple[np.ndarray, float, float]:
    """A point to look at, the reach of its own surface, and the distance that shows a good share of the scene."""
    target = sketch.targets[random.integers(len(sketch.targets))]
    ranges = np.sort(np.linalg.norm(sketch.targets - target, axis=1))
    wanted = 2.5 * ranges[int(len(ranges) * random.uniform(0.08, 0.5))] or 3.0
    return target, np.clip(ranges[4], 1e-6 * wanted, 0.1 * wanted), wanted


def _directions(up: np.ndarray, rises: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Unit vectors at these angles above the horizon, anywhere round the compass."""
    level = random.normal(size=(len(rises), 3))
    return np.cos(rises)[:, None] * unit(level - np.outer(level @ up, up)) + np.outer(np.sin(rises), up)


def _free_distances(sketch: Sketch, target: np.ndarray, directions: np.ndarray, start: float) -> np.ndarray:
    """How far a camera can back away along each direction and still see the target. It may be infinite."""
    offsets = sketch.gaussians.means - target
    ranges = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    in_cone = directions.astype(np.float32) @ offsets.T > _SIGHT_CONE * ranges
    near = np.flatnonzero(in_cone.any(axis=0) & (ranges > start))
    near = near[np.argsort(ranges[near])]
    blocked = np.minimum(sketch.areas[near] / (2 * np.pi * (1 - _SIGHT_CONE) * ranges[near] ** 2), 0.3)
    passed = (np.cumsum(in_cone[:, near] * blocked, axis=1) < 0.7).sum(axis=1)
    return 0.8 * np.append(ranges[near], np.inf)[passed]
