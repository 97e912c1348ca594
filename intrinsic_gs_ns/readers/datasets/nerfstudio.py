"""nerfstudio's `transforms.json`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...files.config import read_json
from ...files.images import image_size
from ...files.paths import listed_file, listed_path
from ...scene import Camera
from .conventions import (
    TEST,
    TRAIN,
    Dataset,
    Trainer,
    as_matrix,
    every_nth,
    latest_time,
    listing,
    pose_from_opengl,
    retimed,
)

_LONGEST_SIDE = 1600
_OLD_APPLIED_TRANSFORM = [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0]]
_INTRINSICS = ("fl_x", "fl_y", "cx", "cy", "w", "h", "camera_model")
_DISTORTION = ("k1", "k2", "k3", "k4", "p1", "p2", "distortion_params")
_PINHOLES = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL", "FULL_OPENCV")


def locate(path: Path, trainer: Trainer) -> Path | None:
    return listing(path, "transforms.json")


def read(path: Path, trainer: Trainer) -> Dataset:
    meta = read_json(path)
    frames = sorted(meta["frames"], key=lambda frame: listed_path(frame["file_path"]))
    files = [listed_path(frame["file_path"]) for frame in frames]
    splits = split_views(files, trainer.options, meta)
    cameras = [
        frame_camera(_under(meta, frame), listed_file(path.parent, frame["file_path"]), split)
        for frame, split in zip(frames, splits, strict=True)
    ]
    cameras = use_downscaled(cameras, path.parent / "images", trainer.options)
    # Times may be seconds or frame numbers.
    return Dataset(retimed(cameras, max(latest_time(cameras), 1)))


def _under(meta: dict[str, Any], frame: dict[str, Any]) -> dict[str, Any]:
    """In nerfstudio a file's own intrinsics overrule its frames', and its distortion does so as a whole."""
    has_distortion = any(key in meta for key in _DISTORTION if key != "k4")
    overruled = [key for key in _INTRINSICS if key in meta] + list(_DISTORTION if has_distortion else ())
    return meta | {key: value for key, value in frame.items() if key not in overruled}


def applied_transform(path: Path) -> tuple[np.ndarray, float]:
    """The rigid transform and the scale that `ns-process-data` applied to the poses in this file."""
    meta = read_json(path)
    implied = _OLD_APPLIED_TRANSFORM if (path.parent / "colmap/sparse/0").is_dir() else np.eye(4)
    return as_matrix(meta.get("applied_transform", implied)), float(meta.get("applied_scale", 1))


def frame_camera(frame: Mapping[str, Any], photo: Path, splits: tuple[str, ...]) -> Camera:
    """One frame, merged with the file's top-level values."""
    model = (frame.get("camera_model") or "OPENCV").strip().upper()
    fisheye = model == "OPENCV_FISHEYE"
    if not fisheye and model not in _PINHOLES:
        raise InputError(f"its camera model is {model}, and only pinhole and fisheye cameras can be used")
    width, height = (int(frame["w"]), int(frame["h"])) if "w" in frame else image_size(photo)
    from_angle = "fl_x" not in frame and "camera_angle_x" in frame
    fx = width / 2 / math.tan(float(frame["camera_angle_x"]) / 2) if from_angle else float(frame["fl_x"])
    lens = dict(zip(_DISTORTION, frame.get("distortion_params", ()), strict=False)) or frame
    order = _DISTORTION[:4] if fisheye else ("k1", "k2", "p1", "p2", "k3")
    return Camera(
        pose_from_opengl(frame["transform_matrix"]),
        fx=fx,
        fy=float(frame.get("fl_y", fx)),
        cx=float(frame.get("cx", width / 2)),
        cy=float(frame.get("cy", height / 2)),
        width=width,
        height=height,
        name=photo.stem,
        time=None if frame.get("time") is None else float(frame["time"]),
        splits=splits,
        photo=photo,
        distortion=tuple(float(lens.get(name) or 0) for name in order),
        fisheye=fisheye,
    )


def split_views(
    files: Sequence[Path], options: Mapping[str, Any], lists: Mapping[str, Any]
) -> list[tuple[str, ...]]:
    """The splits of ordered images: by a dataset's own `lists` of names, or by a dataparser's options."""
    if "train_filenames" in lists:
        training = set(map(listed_path, lists["train_filenames"]))
        testing = set(map(listed_path, lists.get("test_filenames") or lists.get("val_filenames") or ()))
        return [TRAIN * (file in training) + TEST * (file in testing) for file in files]
    count, mode = len(files), options.get("eval_mode", "fraction")
    if mode == "all":
        return [TRAIN + TEST] * count
    if mode == "interval":
        return [every_nth(index, int(options.get("eval_interval", 8))) for index in range(count)]
    if mode == "filename":
        return [TRAIN if "train" in file.name else TEST for file in files]
    wanted = math.ceil(count * min(float(options.get("train_split_fraction", 0.9)), 1))
    chosen = set(np.linspace(0, count - 1, wanted, dtype=int).tolist())
    return [TRAIN if index in chosen else TEST for index in range(count)]


def use_downscaled(cameras: list[Camera], images: Path, options: Mapping[str, Any]) -> list[Camera]:
    """Switch to the folder `images_2`, `images_4`... that the trainer took, or else to one that is left."""
    if not cameras or (first := cameras[0].photo) is None:
        return cameras

    def reduced(photo: Path, factor: int) -> Path:
        folder = images.with_name(f"{images.name}_{factor}")
        nested = folder / photo.relative_to(images) if photo.is_relative_to(images) else None
        return nested if nested and nested.parent.is_dir() else folder / photo.name

    factor = int(options.get("downscale_factor") or options.get("data_factor") or 0)
    if not factor:
        factor, longest = 1, max(cameras[0].width, cameras[0].height)
        while longest / factor > _LONGEST_SIDE and reduced(first, 2 * factor).is_file():
            factor *= 2
    folders = {1: first} | {option: reduced(first, option) for option in (factor, 2, 4, 8) if option != 1}
    found = next((option for option in (factor, *folders) if folders[option].is_file()), 1)
    if found == 1 and factor == 1:
        return cameras
    width, height = cameras[0].width, cameras[0].height
    size = image_size(folders[found]) if found >= factor else (width // factor, height // factor)
    return [
        replace(
            camera.resized(round(camera.width * size[0] / width), round(camera.height * size[1] / height)),
            photo=camera.photo if found == 1 or not camera.photo else reduced(camera.photo, found),
        )
        for camera in cameras
    ]
