"""`transforms_train.json` and `transforms_test.json`: Blender, D-NeRF, and TRASE's multi-view video."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...files.config import read_json
from ...files.faults import reading
from ...files.images import image_size
from ...files.paths import listed_file
from ...scene import Camera
from .conventions import NEU3D_FRAMES, Dataset, Trainer, as_matrix, latest_time, listing, retimed
from .nerfstudio import frame_camera

_FRAME_RATE = 30
_TECHNICOLOR_FRAMES = 50
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def locate(path: Path, trainer: Trainer) -> Path | None:
    return listing(path.parent if path.name == "transforms_test.json" else path, "transforms_train.json")


def read(path: Path, trainer: Trainer) -> Dataset:
    cameras = _read_split(path, "train", trainer)
    if (test := path.with_name("transforms_test.json")).is_file():
        cameras += _read_split(test, "test", trainer)
    latest = latest_time(cameras)
    if latest and (trainer.name == "4dgaussians" or (latest > 1 and not trainer.descends_from_inria)):
        cameras = retimed(cameras, latest)
    return Dataset(cameras)


def _read_split(path: Path, split: str, trainer: Trainer) -> list[Camera]:
    with reading(path):
        meta = read_json(path)
        photos = [_photo(path.parent, frame["file_path"], trainer) for frame in meta["frames"]]
        if photos and "w" not in meta and "w" not in meta["frames"][0]:
            meta["w"], meta["h"] = image_size(next(filter(Path.is_file, photos), photos[0]))
        frames = list(zip(meta["frames"], photos, strict=True))
        cameras = [frame_camera(meta | frame, photo, (split,)) for frame, photo in frames]
        if trainer.name == "trase" and "camera_angle_x" not in meta:
            return _as_video(cameras, meta, trainer, path.parent)
        if trainer.name in ("deformable", "4dgaussians"):
            # Both reverse this term. It is zero for D-NeRF's own cameras, which all face the origin.
            for camera in cameras:
                camera.world_to_camera[0, 3] *= -1
        return cameras


def _photo(folder: Path, file_path: str, trainer: Trainer) -> Path:
    has_suffix = file_path.lower().endswith(_IMAGE_SUFFIXES)
    return listed_file(folder, file_path + ("" if has_suffix else trainer.options.get("extension", ".png")))


def _as_video(cameras: list[Camera], meta: dict[str, Any], trainer: Trainer, folder: Path) -> list[Camera]:
    """Times are in seconds. Without intrinsics at the top, the matrices are world-to-camera."""
    if "fl_x" not in meta:
        poses = (as_matrix(frame["transform_matrix"]) for frame in meta["frames"])
        cameras = [replace(camera, world_to_camera=pose) for camera, pose in zip(cameras, poses, strict=True)]
    is_technicolor = "fl_x" not in meta and "technicolor" in trainer.options.get("source_path", str(folder))
    length = _TECHNICOLOR_FRAMES if is_technicolor else NEU3D_FRAMES
    if (end := trainer.options.get("end_frame", -1)) != -1:
        length, cameras = end, [camera for camera in cameras if int(camera.name[-4:]) <= end]
    return retimed(cameras, length / _FRAME_RATE)
