"""Random places to look from, each as a (2, 3) position and the point that it looks at."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..scene import Camera
from ..scene.rotations import unit
from ..threads import map_threads
from .sketch import Sketch

Proposer = Callable[[Sketch, np.ndarray, np.random.Generator], np.ndarray]

_SPOTS = 16
_CRAMPED = 0.25
_SIGHT_CONE = np.cos(np.radians(14))


def suited_proposer(sketch: Sketch, up: np.ndarray) -> Proposer:
    """The way to look at a room, a lone object, or anything else."""
    if storey := _find_storey(sketch, up):
        return partial(from_indoors, storey=storey)
    # Surroundings were photographed from afar, so their Gaussians are larger than those in the middle.
    ranges = np.linalg.norm(sketch.targets, axis=1)
    inner, outer = (
        np.median(fifth) for fifth in np.array_split(sketch.target_areas[ranges.argsort()], 5)[::4]
    )
    return from_above if outer > 2.2 * inner else from_outside


def _find_storey(sketch: Sketch, up: np.ndarray) -> tuple[float, float] | None:
    """The heights of the floor and the ceiling, if the scene is a furnished room."""
    heights = sketch.targets @ up
    height = float(np.median(heights))
    level = sketch.targets + np.outer(height - heights, up)
    # Midway to a Gaussian some way off is mostly air, and still indoors where the plan is not convex.
    others = np.argsort(np.linalg.norm(level - level[:_SPOTS, None], axis=2))[:, len(level) // 5]
    spots = (level[:_SPOTS] + level[others]) / 2

    def clearances(spot: np.ndarray) -> list[np.ndarray]:
        cameras = [Camera.looking_at(spot, spot + way, up, fov=50, width=16, height=16) for way in (up, -up)]
        return [sketch.depths(camera) for camera in cameras]

    depths = np.stack(map_threads(clearances, spots), axis=1).reshape(2, -1)
    if np.isfinite(depths).mean(axis=1).min() < 0.8:
        return None
    above, below = (float(np.quantile(way[np.isfinite(way)], 0.9)) for way in depths)
    # Less is the thickness of one floor, or a hollow in one object.
    if above + below < max(
        10 * np.sqrt(sketch.typical_area), 0.4 * np.ptp(np.quantile(heights, [0.05, 0.95]))
    ):
        return None
    # A hollow box has a floor and a ceiling too, but no Gaussians with walls on all sides.
    storey = (heights - height + below) / (above + below)
    ways = _directions(up, np.zeros(2), np.random.default_rng(0))
    walled = [
        np.isfinite(_free_distances(sketch, target, np.r_[ways, -ways], 0.2 * (above + below))).all()
        for target in sketch.targets[(storey > 0.1) & (storey < 0.6)][:40]
    ]
    return (height - below, height + above) if sum(walled) > 0.5 * len(walled) else None


def from_above(sketch: Sketch, up: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """From above and the side, far enough to see a good share of the scene if nothing is in the way."""
    target = random.choice(sketch.targets)
    start, wanted = _ranges(sketch, target, random)
    directions = _directions(up, random.uniform(0.1, 0.9, 4), random)
    distances = np.minimum(_free_distances(sketch, target, directions, start), wanted)
    second = np.argsort(distances)[-2]  # the longest way is often through a gap in a wall
    # A very short way ends inside the target's own object, which looks hollow from there.
    distance = distances[second] if distances[second] > _CRAMPED * wanted else wanted * random.uniform(0.4, 1)
    return np.array([target + distance * directions[second], target])


def from_outside(sketch: Sketch, up: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """From beyond a lone object, since whatever blocks the way would be the inside of its own shell."""
    target = random.choice(sketch.targets)
    direction = _directions(up, random.uniform(0.0, 0.9, 1), random)[0]
    direction -= 2 * min(direction @ (level := unit(target - up * (target @ up))), 0) * level
    return np.array([target + max(_ranges(sketch, target, random)[1], 1.2) * direction, target])


def from_indoors(
    sketch: Sketch, up: np.ndarray, random: np.random.Generator, storey: tuple[float, float]
) -> np.ndarray:
    """From about eye level, and by preference along a line that ends at a wall."""
    floor, ceiling = storey
    # Walls and ceilings show in any view, so aim at about the height of furniture.
    choices = random.choice(sketch.targets, 3)
    target = choices[np.abs(choices @ up - (0.8 * floor + 0.2 * ceiling)).argmin()]
    start, wanted = _ranges(sketch, target, random)
    climb = floor + random.uniform(0.45, 0.8) * (ceiling - floor) - target @ up
    ways = np.minimum(random.uniform(0.6, 1.5, 6) * (ceiling - floor), wanted)
    directions = _directions(up, np.arcsin(np.clip(climb / ways, -0.8, 0.8)), random)
    free = _free_distances(sketch, target, directions, start)
    distances = np.minimum(free, ways)
    best = np.argmax(distances * np.where(np.isfinite(free), 1, 0.3))
    return np.array([target + distances[best] * directions[best], target])


def _ranges(sketch: Sketch, target: np.ndarray, random: np.random.Generator) -> tuple[float, float]:
    """The reach of a target's own surface, and the distance that shows a good share of the scene."""
    ranges = np.sort(np.linalg.norm(sketch.targets - target, axis=1))
    wanted = 2.5 * ranges[int(len(ranges) * random.uniform(0.08, 0.5))] or 3.0
    return np.clip(ranges[4], 1e-6 * wanted, 0.1 * wanted), wanted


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
