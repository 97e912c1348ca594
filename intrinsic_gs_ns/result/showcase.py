"""Cameras for people: views that show a result's objects, and circles round a selection."""

from collections.abc import Sequence

import numpy as np

from ..scene import Camera
from ..scene.framing import bulk
from ..scene.rotations import cross
from ..threads import map_threads
from .miniature import Miniature
from .segmentation import Segmentation

_FOV, _WIDTH, _HEIGHT = 58.0, 640, 480
_ELEVATION = np.radians(25)
_TRIAL_GAUSSIANS, _TRIAL_SIDE = 10_000, 64
_TRIALS, _TRIALS_A_VIEW = 36, 8
_SIDES = 12
_FILL = 0.85
"""How much of the picture's width or height a framed thing takes."""


def showcase_cameras(
    result: Segmentation, count: int, rows: np.ndarray | None = None, time: float | None = None
) -> tuple[Camera, ...]:
    """Views of the scene, or of some rows alone. The first shows the most, and each next adds the most."""
    return best_views(Miniature.of(result, rows, _TRIAL_GAUSSIANS, time), count)


def best_views(miniature: Miniature, count: int, given: Sequence[Camera] = ()) -> tuple[Camera, ...]:
    """The given cameras, or else ones aimed at objects from around and within, are tried on tiny images."""
    few = miniature.thinned(_TRIAL_GAUSSIANS * 3 // 2)
    if not len(few.rows):
        return ()
    labels, owners = np.unique(few.labels, return_inverse=True)
    # An object counts for more if it has more detail, but less than in proportion. A weak one may be a wall.
    margins = {entry.id: entry.margin for entry in few.result.objects if entry.margin is not None}
    sureness = np.array([1.1 + margins.get(label, 1) for label in labels.tolist()]) ** 2
    worth = few.is_object * few.counts * (sureness / np.sqrt(np.bincount(owners, few.counts)))[owners]
    trials = _TRIALS + _TRIALS_A_VIEW * min(count, 12) + 2 * max(count - 12, 0)
    chances, inner = worth / worth.sum(), trials // 3
    cameras = given[:: len(given) // trials + 1] or [
        *_around(few, chances, trials - inner),
        *_within(few, chances, inner),
    ]

    def shown(camera: Camera) -> np.ndarray:
        pixels = few.frame(camera.within(_TRIAL_SIDE)).weights()
        shares = np.bincount(owners, pixels) / _TRIAL_SIDE**2
        return pixels / (pixels + 0.1) * np.sqrt(np.minimum(shares, 0.05))[owners]

    seen = np.array(map_threads(shown, cameras))
    chosen: list[int] = []
    for _ in range(min(count, len(cameras))):
        gains = seen @ worth
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        worth = worth * (1 - 0.8 * seen[chosen[-1]] / (seen.max(axis=0) + 1e-9))
    return tuple(cameras[index] for index in chosen)


def _around(few: Miniature, chances: np.ndarray, count: int) -> list[Camera]:
    """Each frames an object and its neighbours, from one object alone up to all of them."""
    random = np.random.default_rng(0)
    targets = random.choice(len(chances), 1000, p=chances)
    points = few.points[targets]
    cameras = []
    for number in range(count):
        target = targets[number % len(targets)]
        distances = np.linalg.norm(points - few.points[target], axis=1)
        near = points[distances <= np.quantile(distances, (1, 0.15, 0.5, 0.05)[number % 4])]
        group = np.vstack([near, few.points[few.labels == few.labels[target]][:1000]])
        turn = 2 * np.pi * (number * 0.618034 % 1)
        cameras.append(framing(few, group, [turn], np.radians(random.uniform(15, 40)))[0])
    return cameras


def _within(few: Miniature, chances: np.ndarray, count: int) -> list[Camera]:
    """Each looks down a little at an object, from the way to another. Only these show a closed room."""
    random = np.random.default_rng(0)
    cameras = []
    for target, other in few.points[random.choice(len(chances), (count, 2), p=chances)]:
        way = (other - target)[:2]
        if length := np.linalg.norm(way):
            eye = target + random.uniform(0.5, 0.9) * np.r_[way, random.uniform(0.1, 0.4) * length]
            cameras.append(
                Camera.looking_at(
                    eye @ few.axes, target @ few.axes, few.axes[2], fov=_FOV, width=_WIDTH, height=_HEIGHT
                )
            )
    return cameras


def orbit_cameras(
    result: Segmentation, count: int, rows: np.ndarray | None, time: float | None
) -> list[Camera]:
    """Evenly round these rows, from their best side on, and at one distance that keeps them in view."""
    few = Miniature.of(result, rows, _TRIAL_GAUSSIANS, time)
    if not len(few.rows):
        return []
    few = few.take(np.flatnonzero(few.is_object))
    first = best_side(few, Miniature.of(result, None, _TRIAL_GAUSSIANS, time))
    return framing(few, few.points, first + 2 * np.pi * np.arange(count) / count)


def framing(
    few: Miniature,
    points: np.ndarray,
    turns: np.ndarray | list[float],
    elevation: float = _ELEVATION,
    *,
    fov: float = _FOV,
    size: tuple[int, int] = (_WIDTH, _HEIGHT),
) -> list[Camera]:
    """A camera for each azimuth, all at the least distance from which the bulk of the points is in view."""
    low, high = bulk(points, 0.005)
    centre = (low + high) / 2
    offsets = points.clip(low, high) - centre
    across = _FILL * np.tan(np.radians(fov) / 2)
    backs, distance = [], 4 * few.typical_size / across
    for turn in turns:
        back = np.array(
            [np.cos(turn) * np.cos(elevation), np.sin(turn) * np.cos(elevation), np.sin(elevation)]
        )
        right = np.array([-np.sin(turn), np.cos(turn), 0])
        reach = np.maximum(abs(offsets @ right), abs(offsets @ cross(back, right)) * size[0] / size[1])
        distance = max(distance, (reach / across + offsets @ back).max())
        backs.append(back)
    return [
        Camera.looking_at(
            (centre + distance * back) @ few.axes,
            centre @ few.axes,
            few.axes[2],
            fov=fov,
            width=size[0],
            height=size[1],
        )
        for back in backs
    ]


def best_side(thing: Miniature, scene: Miniature) -> float:
    """The azimuth from which a thing is wide and sharp, with its tall side behind and open space before it.

    A capture is sharp only where its cameras looked, and none saw the side that stands against a wall.
    """
    turns = 2 * np.pi * (np.arange(_SIDES) + 0.5) / _SIDES
    backs = np.c_[np.cos(turns), np.sin(turns)]
    few = np.s_[:: len(thing.rows) // 1000 + 1]
    centre = thing.points[few].mean(axis=0)
    offsets = thing.points[few] - centre
    radius = np.sqrt((offsets**2).sum(axis=1).mean()) + 1e-30
    depths = offsets[:, :2] @ backs.T / radius
    spreads = depths.std(axis=0)
    leans = offsets[:, 2] @ depths / len(depths) / radius
    coarseness = thing.gaussians.log_scales[few].clip(-30).sum(axis=1) - 2 * np.log(thing.counts[few])
    coarseness = (coarseness - coarseness.mean()) / (coarseness.std() + 1e-9)
    blurs = coarseness @ depths / len(depths) / (spreads + 0.05)

    around = (scene.points - centre) / radius
    distances = np.sqrt(np.einsum("ij,ij->i", around, around))
    near = np.flatnonzero((distances < 4) & (around[:, 2] > 0) & (around[:, 2] < 0.8 * distances))
    near = near[~np.isin(scene.labels[near], thing.labels[few])]
    scales = np.sort(scene.gaussians.scales[near] / radius, axis=1)
    areas = np.minimum(scales[:, 1] * scales[:, 2], 0.2) * scene.gaussians.opacities[near]
    facing = np.maximum(around[near, :2] @ backs.T / distances[near, None], 0) ** 3
    cover = areas / (distances[near] + 0.3) ** 2 @ facing
    widths = np.roll(spreads, _SIDES // 4)
    return float(turns[np.argmax(widths - 5 * leans - 1.5 * blurs - cover / (cover.max() + 0.3))])
