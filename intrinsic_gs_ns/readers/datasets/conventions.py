"""What the dataset layouts share: who is reading, and how poses are stored."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ...errors import InputError
from ...scene import Camera

OPENGL_TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])
TRAIN, TEST = ("train",), ("test",)
NEU3D_FRAMES = 300


TrainerName = Literal[
    "other", "nerfstudio", "gsplat", "dynamic3d", "inria", "deformable", "trase", "4dgaussians", "spacetime"
]


@dataclass(frozen=True)
class Trainer:
    """One dataset gives different frames, times and splits in different trainers."""

    name: TrainerName = "other"
    options: Mapping[str, Any] = field(default_factory=dict)
    """Its `cfg_args`, its `cfg.yml`, or the config of nerfstudio's dataparser."""
    folder: Path | None = None
    """Where its output is now."""

    @property
    def descends_from_inria(self) -> bool:
        return self.name in ("inria", "deformable", "trase", "4dgaussians", "spacetime")


class Dataset(NamedTuple):
    cameras: Sequence[Camera]
    """Each split in the trainer's own order."""
    to_scene: np.ndarray | None = None
    """(4, 4): a similarity that the trainer applies, and that the cameras already have."""
    off_centre: bool = False
    """The trainer honours these cameras' principal points, though it centres those of other datasets."""


def listing(path: Path, name: str) -> Path | None:
    """The file of that name, if `path` is that file or its folder."""
    file = path if path.name == name else path / name
    return file if file.is_file() else None


def centred_camera(
    pose: np.ndarray, focal: tuple[float, float], size: tuple[int, int], **rest: Any
) -> Camera:
    width, height = map(int, size)
    return Camera(pose, float(focal[0]), float(focal[1]), width / 2, height / 2, width, height, **rest)


def similarity(rigid: np.ndarray, scale: float) -> np.ndarray:
    """(4, 4): a rigid transform, and then a change of scale."""
    return np.diag([scale, scale, scale, 1.0]) @ rigid


def moved(cameras: Sequence[Camera], transform: np.ndarray) -> tuple[Camera, ...]:
    """The same views of a world to which a (4, 4) similarity is applied."""
    inverse, scale = np.linalg.inv(transform), float(np.linalg.norm(transform[0, :3]))
    return tuple(
        replace(camera, world_to_camera=similarity(camera.world_to_camera @ inverse, scale))
        for camera in cameras
    )


def latest_time(cameras: Sequence[Camera]) -> float:
    return max((camera.time or 0 for camera in cameras), default=0)


def retimed(cameras: Sequence[Camera], duration: float) -> list[Camera]:
    """With each time as a share of `duration`."""
    return [replace(camera, time=camera.time and camera.time / duration) for camera in cameras]


def refined(
    cameras: Sequence[Camera], learned: np.ndarray, refine: Callable[[Camera, np.ndarray], np.ndarray]
) -> list[Camera]:
    """Give each training view the pose that `refine` makes of its row of a camera optimiser's values."""
    training = [camera for camera in cameras if "train" in camera.splits]
    if len(training) != len(learned):
        raise InputError(
            f"it is not this run's: it has {len(training)} training views, and the run had {len(learned)}"
        )
    rows = dict(zip(training, learned.astype(float), strict=True))
    return [replace(c, world_to_camera=refine(c, rows[c])) if c in rows else c for c in cameras]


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


def names_with_folders(files: Sequence[Path]) -> list[str]:
    """Such as cam2_0001 for cam2/0001: with the folders in which the files differ."""
    levels = zip(*(file.parent.parts for file in files), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return ["_".join(file.parts[shared:]) for file in files]


def every_nth(index: int, interval: int) -> tuple[str, ...]:
    return TEST if index % interval == 0 else TRAIN


def natural_key(name: str) -> list[Any]:
    """Sorts frame_9 before frame_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]
