"""What the dataset layouts share: who is reading, and how poses are stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

import numpy as np

from ...errors import InputError

OPENGL_TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])
TRAIN, TEST = ("train",), ("test",)


@dataclass(frozen=True)
class Trainer:
    """One dataset gives different frames, times and splits in different trainers."""

    name: Literal["other", "nerfstudio", "gsplat", "inria", "deformable", "trase", "4dgaussians", "spacetime"]
    options: Mapping[str, Any] = field(default_factory=dict)
    """Its `cfg_args`, its `cfg.yml`, or the config of nerfstudio's dataparser."""


def as_matrix(rows: Any) -> np.ndarray:
    """(4, 4) float64, from the three or four rows of an affine transform."""
    values = np.array(rows, np.float64)
    if values.shape not in ((3, 4), (4, 4)):
        raise InputError(f"a pose must be a 3 x 4 or 4 x 4 matrix, not one of shape {values.shape}")
    matrix = np.eye(4)
    matrix[:3] = values[:3]
    return matrix


def pose_from(rotation: Any, position: Any) -> np.ndarray:
    """World to camera, from a camera-to-world rotation with OpenCV axes and the camera's position."""
    axes = np.array(rotation, np.float64).reshape(3, 3)
    pose = np.eye(4)
    pose[:3, :3] = (axes / np.sqrt((axes * axes).sum(axis=0))).T  # some tools leave a scale in it
    pose[:3, 3] = -pose[:3, :3] @ np.array(position, np.float64).reshape(3)
    return pose


def pose_from_opengl(camera_to_world: Any) -> np.ndarray:
    matrix = as_matrix(camera_to_world) @ OPENGL_TO_OPENCV
    return pose_from(matrix[:3, :3], matrix[:3, 3])


def listed_path(text: str) -> Path:
    """A path that a file records, which may have been written on Windows."""
    path = PureWindowsPath(text)
    # Even looking for a network share would contact its host.
    return Path(*path.parts[1:]) if path.drive.startswith("\\\\") else Path(path.as_posix())


def every_nth(index: int, interval: int) -> tuple[str, ...]:
    return TEST if index % interval == 0 else TRAIN
