"""Chosen rows at a time, in the coordinates that the user asked for."""

import numpy as np

from ..errors import InputError
from ..options import Coordinates, Up, check_choice
from ..result import Result
from ..scene import Gaussians, Scene
from ..scene.framing import robust_bounds
from ..scene.transform import transform

DEFAULT_UP: Up = "minus-y"
"""What COLMAP's cameras, and so most splat viewers, take for up."""


def check_time(scene: Scene, time: float | None) -> None:
    if time is not None and scene.motion is None:
        raise InputError("the scene is not 4D, so it has no time to choose")
    if time is not None and not 0 <= time <= 1:
        raise InputError(f"time must be from 0 to 1, not {time:g}")


def placement(
    result: Result, rows: np.ndarray, time: float | None, coordinates: Coordinates, up: Up | None
) -> np.ndarray | None:
    """The (4, 4) similarity from the scene into `coordinates`, or None where nothing moves."""
    check_choice("coordinates", coordinates, Coordinates)
    if up is not None and coordinates != "upright":
        raise InputError("up is the axis of upright coordinates, so it needs those")
    if coordinates == "scene":
        return None
    if coordinates == "dataset":
        if result.scene.dataset_to_scene is None:
            raise InputError(
                "the scene records no transform from its dataset, so it has no other coordinates"
            )
        return np.linalg.inv(result.scene.dataset_to_scene)
    from scipy.spatial.transform import Rotation

    up = up or DEFAULT_UP
    check_choice("up", up, Up)
    axis = np.eye(3)["xyz".index(up[-1])] * (-1 if up.startswith("minus") else 1)
    similarity = np.eye(4)
    similarity[:3, :3] = Rotation.align_vectors([axis], [result.up])[0].as_matrix()
    similarity[:3, 3] = -similarity[:3, :3] @ robust_bounds(_at(result.scene, rows, time))[0]
    return similarity


def posed(scene: Scene, rows: np.ndarray, time: float | None, similarity: np.ndarray | None) -> Gaussians:
    """The rows as any renderer reads them alike."""
    gaussians = _at(scene, rows, time).unsheared()
    return gaussians if similarity is None else transform(gaussians, similarity)


def _at(scene: Scene, rows: np.ndarray, time: float | None) -> Gaussians:
    """The scene keeps its whole middle pose, which listing the objects has needed already."""
    return scene.at().take(rows) if time is None else scene.at(time, rows)
