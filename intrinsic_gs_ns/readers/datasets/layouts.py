"""Which layout a dataset has, and what must hold in any.

A new layout is one module and one entry in `LAYOUTS`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from ...errors import InputError
from ...files.config import CLASS_KEY
from ...files.faults import FileError, reading
from ...limits import MAX_FRAMES, MAX_IMAGE_PIXELS, check_limit
from ...scene import Camera
from . import blender, cameras_json, colmap, hypernerf, multiple_view, nerfstudio, neu3d, panoptic
from .conventions import TEST, TRAIN, Dataset, Trainer, names_with_folders


class Layout(Protocol):
    def locate(self, path: Path, trainer: Trainer) -> Path | None:
        """The file that lists the cameras, if `path` is a dataset of this layout."""

    def read(self, path: Path, trainer: Trainer) -> Dataset:
        """The cameras in that file."""


# In the order in which Inria's descendants look.
LAYOUTS: tuple[Layout, ...] = (
    colmap,
    blender,
    hypernerf,
    neu3d,
    panoptic,
    multiple_view,
    nerfstudio,
    cameras_json,
)
_EXPECTED = (
    "transforms.json, transforms_train.json, cameras.json, dataset.json, poses_bounds.npy, train_meta.json "
    "or a COLMAP model in sparse/0"
)
_INRIA_WIDEST = 1600
# Trainers that number frames from 1 overshoot by a frame.
_LATEST_TIME = 1.1


def locate_dataset(path: Path, trainer: Trainer) -> tuple[Layout, Path] | None:
    """A folder may hold several layouts, and then the trainer decides which counts."""
    with reading(path):
        for layout in (_preferred(trainer), *LAYOUTS):
            if file := layout.locate(path, trainer):
                return layout, file
        return (nerfstudio, path) if path.suffix.lower() == ".json" and path.is_file() else None


def read_dataset(path: Path, trainer: Trainer) -> Dataset:
    if not (located := locate_dataset(path, trainer)):
        cause = f"it is not a dataset: expected {_EXPECTED}" if path.exists() else "no such dataset"
        raise FileError(path, cause)
    layout, file = located
    with reading(file):
        dataset = layout.read(file, trainer)
        cameras = (
            _with_inria_options(dataset.cameras, trainer) if trainer.descends_from_inria else dataset.cameras
        )
        return dataset._replace(cameras=_checked(cameras))


def _preferred(trainer: Trainer) -> Layout:
    parser = str(trainer.options.get(CLASS_KEY, "")) if trainer.name == "nerfstudio" else ""
    if "Blender" in parser or "DNeRF" in parser:
        return blender
    return (
        colmap
        if "Colmap" in parser or trainer.name == "gsplat" or trainer.descends_from_inria
        else nerfstudio
    )


def _with_inria_options(cameras: Sequence[Camera], trainer: Trainer) -> Sequence[Camera]:
    options = trainer.options
    if options.get("eval") is False:  # the test views were trained on too
        cameras = [replace(c, splits=TRAIN + TEST) if c.splits == TEST else c for c in cameras]
    if "resolution" in options and trainer.name != "4dgaussians" and not options.get("load_image_on_the_fly"):
        cameras = [_at_resolution(camera, options["resolution"]) for camera in cameras]
    return cameras


def _at_resolution(camera: Camera, resolution: float) -> Camera:
    """The option is a divisor if it is 1, 2, 4 or 8, and otherwise a width."""
    if resolution in (1, 2, 4, 8):
        return camera.resized(round(camera.width / resolution), round(camera.height / resolution))
    divisor = camera.width / (min(camera.width, _INRIA_WIDEST) if resolution == -1 else resolution)
    return (
        camera if divisor == 1 else camera.resized(int(camera.width / divisor), int(camera.height / divisor))
    )


def _checked(cameras: Sequence[Camera]) -> tuple[Camera, ...]:
    """The cameras, each valid and with a name of its own."""
    if not cameras:
        raise InputError("it lists no cameras")
    check_limit(len(cameras), MAX_FRAMES, "cameras")
    poses = np.array([camera.world_to_camera for camera in cameras])
    rotations = poses[:, :3, :3]
    skew = np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    is_rigid = (skew < 0.05) & np.isfinite(poses).all(axis=(1, 2))
    for camera, rigid in zip(cameras, is_rigid, strict=True):
        if not rigid:
            raise InputError(f"the pose of camera {camera.name!r} is not a rotation and a translation")
        numbers = (camera.fx, camera.fy, camera.cx, camera.cy, *camera.distortion)
        if min(camera.fx, camera.fy, camera.width, camera.height) <= 0 or not all(
            abs(x) < 1e9 for x in numbers
        ):
            raise InputError(
                f"camera {camera.name!r} needs a positive size and focal length, and finite values"
            )
        if camera.time is not None and not 0 <= camera.time <= _LATEST_TIME:
            raise InputError(f"camera {camera.name!r} has the time {camera.time}, which is outside 0 to 1")
        check_limit(camera.width * camera.height, MAX_IMAGE_PIXELS, "pixels")
    return _named_apart([replace(c, time=1.0) if c.time and c.time > 1 else c for c in cameras])


def _named_apart(cameras: Sequence[Camera]) -> tuple[Camera, ...]:
    """Renders and masks go by name. Names that repeat, as in a rig, take in their photographs' folders."""
    if len({camera.name for camera in cameras}) == len(cameras):
        return tuple(cameras)
    if all(camera.photo for camera in cameras):
        files = [camera.photo.with_name(camera.name) for camera in cameras if camera.photo]
        # Blender's folder `test` is a split, and no camera.
        names = zip(cameras, files, names_with_folders(files), strict=True)
        cameras = [c if file.parent.name == "test" else replace(c, name=name) for c, file, name in names]
    everywhere = Counter(camera.name for camera in cameras)
    in_test = Counter(camera.name for camera in cameras if "test" in camera.splits)
    return tuple(
        replace(c, name=f"{index}_{c.name}")
        if (in_test if "test" in c.splits else everywhere)[c.name] > 1
        else c
        for index, c in enumerate(cameras)
    )
