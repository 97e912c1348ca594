"""Many views of a scene that may move."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..scene import Camera, Gaussians, Scene
from . import open_frame
from .frame import Frame


def open_frames(
    scene: Scene, cameras: Iterable[Camera], *, rows: np.ndarray | None = None, device: str = "cpu"
) -> Iterator[Frame]:
    """Each camera's view of the scene, or some rows of it, at the camera's time.

    Consecutive cameras of one time share a posing, so sort them by time.
    """
    posed: Gaussians | None = None
    time = None
    for camera in cameras:
        if posed is None or (scene.motion is not None and camera.time != time):
            posed, time = scene.at(camera.time, rows, device=device), camera.time
        yield open_frame(posed, camera, scene.rules, device)
