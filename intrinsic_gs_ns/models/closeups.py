"""The two pictures of an object that a model is shown: alone, and among its surroundings."""

from collections.abc import Sequence

import numpy as np

from ..result import Result
from ..result.images import over, to_bytes
from ..result.miniature import Miniature
from ..result.showcase import best_side, framing
from ..scene import Camera
from ..threads import map_threads

_SIDE, _FOV = 224, 30.0
_OWN_GAUSSIANS, _NEARBY_GAUSSIANS, _SCENE_GAUSSIANS = 30_000, 20_000, 6000
_GREY, _WHITE = (0.72, 0.74, 0.77), (1.0, 1.0, 1.0)
_WIDER, _NEARBY = 1.35, 3.0
"""In radii of the object: what the second picture frames, and what is drawn in it."""


def closeups(result: Result, ids: Sequence[int]) -> list[np.ndarray]:
    """(2, side, side, 3) uint8 for each id, at the middle time."""
    scene, haze = Miniature.of(result, None, _SCENE_GAUSSIANS), result.haze(ids)
    present = np.flatnonzero(~result.edited.deleted)
    with np.errstate(all="ignore"):  # unusable rows are never near anything
        places = scene.axes.astype(np.float32) @ result.scene.at().means[present].T

    def draw(label: int) -> np.ndarray:
        rows = result.rows_of(label)
        own = Miniature.of(result, rows[~haze[rows]], _OWN_GAUSSIANS)
        if not len(own.rows):
            return np.zeros((2, _SIDE, _SIDE, 3), np.uint8)
        points, turn = own.points[:: len(own.rows) // 1000 + 1], best_side(own, scene)
        alone = _draw(own, _camera(own, points, turn, 20))

        low, high = np.quantile(points, [0.005, 0.995], axis=0)
        centre, radius = (low + high) / 2, np.linalg.norm(high - low) / 2
        turn -= 0.5
        camera = _camera(own, centre + _WIDER * (points - centre), turn, 30)
        near = np.flatnonzero(np.abs(places[0] - centre[0]) < _NEARBY * radius)
        offsets = places[:, near].T - centre
        # What stands before the object is left out, but not the floor that it stands on.
        is_shown = offsets[:, :2] @ [np.cos(turn), np.sin(turn)] < 0
        is_shown |= offsets[:, 2] < low[2] - centre[2] + 0.15 * radius
        nearby = present[near[is_shown & (np.abs(offsets) < _NEARBY * radius).all(axis=1)]]
        nearby = nearby[result.labels[nearby] != label]
        front = _draw(own, camera)
        behind = _draw(Miniature.of(result, nearby, _NEARBY_GAUSSIANS), camera)
        return to_bytes(np.array([over(alone, _GREY), over(front + (1 - front[..., 3:]) * behind, _WHITE)]))

    return map_threads(draw, ids)


def _camera(own: Miniature, points: np.ndarray, turn: float, degrees_up: float) -> Camera:
    return framing(own, points, [turn], np.radians(degrees_up), fov=_FOV, size=(_SIDE, _SIDE))[0]


def _draw(few: Miniature, camera: Camera) -> np.ndarray:
    return few.frame(camera).blend(few.gaussians.colours)
