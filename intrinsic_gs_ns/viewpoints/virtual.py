"""Cameras for a scene that came without any.

Candidates back away from random Gaussians until a good share of the scene is in view, or a wall is in the
way. That one rule circles an object, stays inside a room and flies over open ground. A splat is sharp only
from where it was photographed, so thumbnails then pick the candidates that see the most Gaussians clearly.
"""

import numpy as np

from ..scene import Camera, Gaussians
from ..scene.rotations import unit
from ..threads import map_threads
from .sketch import Sketch, detail_seen, draw_sketch

_FOV, _WIDTH, _HEIGHT = 58.0, 400, 300
_CANDIDATES_A_VIEW = 4
_SIGHT_CONE = np.cos(np.radians(14))


def virtual_cameras(gaussians: Gaussians, up: np.ndarray, count: int, *, seed: int = 0) -> tuple[Camera, ...]:
    """Views of the scene's detailed parts. The first shows the most, and each next one adds the most."""
    if not gaussians.usable.any():
        return ()
    sketch = draw_sketch(gaussians, seed)
    lines, seen = try_views(sketch, up, max(count, 8) * _CANDIDATES_A_VIEW, seed)
    return tuple(
        _camera(sketch.centre + sketch.radius * lines[best], up) for best in _most_varied(seen, count)
    )


def try_views(sketch: Sketch, up: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Random views from above and the side: (count, 2, 3) sight lines, and the `detail_seen` of each."""
    lines = np.array([_propose(sketch, up, np.random.default_rng([seed, number])) for number in range(count)])
    return lines, np.array(map_threads(lambda line: detail_seen(sketch, _camera(line, up)), lines))


def _camera(sight_line: np.ndarray, up: np.ndarray) -> Camera:
    return Camera.looking_at(sight_line[0], sight_line[1], up, fov=_FOV, width=_WIDTH, height=_HEIGHT)


def _propose(sketch: Sketch, up: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(2, 3): a position and the point that it looks at."""
    target = sketch.targets[random.integers(len(sketch.targets))]
    ranges = np.sort(np.linalg.norm(sketch.targets - target, axis=1))
    wanted = 2.5 * ranges[int(len(ranges) * random.uniform(0.08, 0.5))] or 3.0
    level = random.normal(size=(4, 3))
    rises = random.uniform(0.1, 0.9, (4, 1))
    directions = np.cos(rises) * unit(level - np.outer(level @ up, up)) + np.sin(rises) * up
    distances = _free_distances(sketch, target, directions, min(ranges[4], 0.1 * wanted), wanted)
    # The longest way is often through a gap in a wall.
    second = np.argsort(distances)[-2]
    return np.array([target + distances[second] * directions[second], target])


def _free_distances(
    sketch: Sketch, target: np.ndarray, directions: np.ndarray, start: float, wanted: float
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
