"""Cameras for a scene that came without any.

A splat is sharp only from where it was photographed. So many cameras are tried on thumbnails, and those
that see the most Gaussians clearly are kept.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..scene import Camera, Gaussians
from ..threads import map_threads
from .sight_lines import find_storey, from_above, from_indoors
from .sketch import Sketch, detail_seen, draw_sketch

Proposer = Callable[[Sketch, np.ndarray, np.random.Generator], np.ndarray]

_FOV, _WIDTH, _HEIGHT = 58.0, 400, 300
_CANDIDATES_A_VIEW = 4
_TRIALS = 18


def virtual_cameras(gaussians: Gaussians, up: np.ndarray, count: int, *, seed: int = 0) -> tuple[Camera, ...]:
    """Views of the scene's detailed parts. The first shows the most, and each next one adds the most."""
    if not gaussians.usable.any():
        return ()
    sketch = draw_sketch(gaussians, seed)
    lines, seen = _try(sketch, up, _suited_proposer(sketch, up), max(count, 6) * _CANDIDATES_A_VIEW, seed)
    return tuple(
        _camera(sketch.centre + sketch.radius * lines[best], up) for best in _most_varied(seen, count)
    )


def sharpness(sketch: Sketch, up: np.ndarray) -> float:
    """How much detail the better views from above show."""
    return float(np.sort(_try(sketch, up, from_above, _TRIALS, 0)[1].sum(axis=1))[-_TRIALS // 3 :].sum())


def _suited_proposer(sketch: Sketch, up: np.ndarray) -> Proposer:
    if (storey := find_storey(sketch, up)) is None:
        return from_above
    # A hollow box has a floor and a ceiling too, but views of it are partly empty.
    cameras = [_camera(from_above(sketch, up, np.random.default_rng(trial)), up) for trial in range(_TRIALS)]
    filled = [np.isfinite(sketch.depths(camera.within(16))).mean() for camera in cameras]
    return partial(from_indoors, storey=storey) if np.median(filled) > 0.95 else from_above


def _try(
    sketch: Sketch, up: np.ndarray, propose: Proposer, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """(count, 2, 3) sight lines, and the `detail_seen` along each."""
    lines = np.array([propose(sketch, up, np.random.default_rng([seed, number])) for number in range(count)])
    return lines, np.array(map_threads(lambda line: detail_seen(sketch, _camera(line, up)), lines))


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
