"""One picture to judge a run by."""

import cv2
import numpy as np

from ..rendering import open_frame
from ..scene import Camera, Scene
from ..scene.scene import MIDDLE_TIME
from ..threads import map_threads
from ..viewpoints import showcase_cameras, spread_cameras
from .images import overlay, to_bytes
from .segmentation import Segmentation

_VIEWS = 3
_LONGEST_SIDE = 400
_GAP = 4
_ROOM_FOR_A_NUMBER = 5


def overview(result: Segmentation) -> np.ndarray:
    """(H, W, 3) uint8: a row for each of a few views at the middle time, scene beside segmentation."""
    scene, labels = result.scene, result.labels
    gaussians = scene.at().diffuse()
    cameras = _varied(scene) or showcase_cameras(gaussians, result.grouping.up, _VIEWS)

    def draw(camera: Camera) -> np.ndarray:
        frame = open_frame(gaussians, camera.within(_LONGEST_SIDE), scene.rules)
        colour, ids = frame.colour(scene.background), frame.label_map(labels)
        return np.hstack([_framed(to_bytes(colour)), _framed(_numbered(overlay(colour, ids), ids))])

    rows = map_threads(draw, cameras)
    width = max(row.shape[1] for row in rows)
    return np.vstack([_pad(row, 0, width - row.shape[1]) for row in rows])


def _varied(scene: Scene) -> list[Camera]:
    """Cameras that look in different directions. A 4D scene is sharp only from those near its time."""
    cameras = sorted(scene.cameras, key=lambda camera: abs((camera.time or 0) - MIDDLE_TIME))
    if scene.motion is not None:
        cameras = cameras[: max(_VIEWS, len(cameras) // 3)]
    return list(spread_cameras(cameras, _VIEWS))


def _numbered(image: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Write each larger segment's id on it, where it is thickest."""
    is_edge = cv2.morphologyEx(ids.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    room = cv2.distanceTransform(np.pad(~is_edge[1:-1, 1:-1], 1).astype(np.uint8), cv2.DIST_L2, 3)
    inner = np.flatnonzero((room >= _ROOM_FOR_A_NUMBER) & (ids > 0))
    inner = inner[np.argsort(-room.flat[inner], kind="stable")]
    for number, first in zip(*np.unique(ids.flat[inner], return_index=True), strict=True):
        y, x = divmod(int(inner[first]), ids.shape[1])
        (width, height), _ = cv2.getTextSize(str(number), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 1)
        left, base = x - width // 2, y + height // 2
        cv2.rectangle(image, (left - 1, base - height - 1), (left + width, base + 1), (0, 0, 0), cv2.FILLED)
        cv2.putText(
            image, str(number), (left, base), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255,) * 3, 1, cv2.LINE_AA
        )
    return image


def _framed(image: np.ndarray) -> np.ndarray:
    return _pad(image, _GAP // 2, 0)


def _pad(image: np.ndarray, border: int, right: int) -> np.ndarray:
    return np.pad(image, [(border, border), (border, border + right), (0, 0)], constant_values=255)
