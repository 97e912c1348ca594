"""One picture to judge a run by."""

import numpy as np

from ..rendering import open_frame
from ..rendering.viewpoints import showcase_cameras, spread_cameras
from ..scene import Camera, Scene
from ..scene.scene import MIDDLE_TIME
from ..threads import map_threads
from .images import numbered_overlay, to_bytes
from .segmentation import Segmentation

_VIEWS = 3
_LONGEST_SIDE = 400
_GAP = 4


def overview(result: Segmentation) -> np.ndarray:
    """(H, W, 3) uint8: a row for each of a few views at the middle time, scene beside segmentation."""
    scene, labels = result.scene, result.labels
    gaussians = scene.at().diffuse()
    cameras = _varied(scene) or showcase_cameras(gaussians, result.grouping.up, _VIEWS)

    def draw(camera: Camera) -> np.ndarray:
        frame = open_frame(gaussians, camera.within(_LONGEST_SIDE), scene.rules)
        colour, ids = frame.colour(scene.background), frame.label_map(labels)
        return np.hstack([_framed(to_bytes(colour)), _framed(numbered_overlay(colour, ids))])

    rows = map_threads(draw, cameras)
    width = max(row.shape[1] for row in rows)
    return np.vstack([_pad(row, 0, width - row.shape[1]) for row in rows])


def _varied(scene: Scene) -> list[Camera]:
    """Cameras that look in different directions. A 4D scene is sharp only from those near its time."""
    cameras = sorted(scene.cameras, key=lambda camera: abs((camera.time or 0) - MIDDLE_TIME))
    if scene.motion is not None:
        cameras = cameras[: max(_VIEWS, len(cameras) // 3)]
    return list(spread_cameras(cameras, _VIEWS))


def _framed(image: np.ndarray) -> np.ndarray:
    return _pad(image, _GAP // 2, 0)


def _pad(image: np.ndarray, border: int, right: int) -> np.ndarray:
    return np.pad(image, [(border, border), (border, border + right), (0, 0)], constant_values=255)
