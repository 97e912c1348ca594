"""HyperNeRF and Nerfies: `dataset.json`, with a JSON file for each camera."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...files.config import read_json
from ...files.faults import reading
from ...files.images import image_size
from ...files.paths import listed_path
from ...limits import MAX_FRAMES, check_limit
from ...scene import Camera
from . import cameras_json
from .conventions import (
    TEST,
    TRAIN,
    Dataset,
    Trainer,
    centred_camera,
    listing,
    moved,
    pose_from,
    similarity,
)


def locate(path: Path, trainer: Trainer) -> Path | None:
    return listing(path, "dataset.json")


def read(path: Path, trainer: Trainer) -> Dataset:
    folder, ids = path.parent, read_json(path)
    check_limit(len(ids["ids"]), MAX_FRAMES, "cameras")
    is_deformable = trainer.name in ("deformable", "trase")
    train, test, reduction = _deformable_split(ids, folder, trainer) if is_deformable else _plain_split(ids)
    with reading(folder / "metadata.json"):
        metadata = read_json(folder / "metadata.json")
        key, timed = ("time_id", train + test) if is_deformable else ("warp_id", ids["ids"])
        latest = max(metadata[name][key] for name in timed) or 1
        times = {name: metadata[name][key] / latest for name in train + test}
    cameras = [
        replace(_camera(folder, name, reduction), time=times[name], splits=splits)
        for splits, names in ((TRAIN, train), (TEST, test))
        for name in names
    ]
    if trainer.name == "trase" and (folder / "colmap").is_dir():
        return Dataset(_colmap_route(cameras, len(ids["ids"]), trainer))
    if not is_deformable:
        return Dataset(cameras)
    with reading(folder / "scene.json"):
        bounds, shift = read_json(folder / "scene.json"), np.eye(4)
        shift[:3, 3] -= bounds["center"]
        to_scene = similarity(shift, float(bounds["scale"]))
        return Dataset(moved(cameras, to_scene), to_scene)


def _plain_split(ids: dict[str, Any]) -> tuple[list[str], list[str], int]:
    """The training and test ids of 4DGaussians, and how many times its images are reduced."""
    names = ids["ids"]
    if not ids["val_ids"]:
        return names[::4], names[2::4][: len(names[::4]) - 1], 2
    train, test = set(ids["train_ids"]), set(ids["val_ids"])
    return [name for name in names if name in train], [name for name in names if name in test], 2


def _deformable_split(
    ids: dict[str, Any], folder: Path, trainer: Trainer
) -> tuple[list[str], list[str], int]:
    """These trainers go by the name of the folder above the scene, as it was when they ran."""
    group = listed_path(trainer.options.get("source_path") or str(folder)).parent.name
    if group.startswith("vrig"):
        return ids["train_ids"], ids["val_ids"], 4
    if group.startswith("NeRF"):
        return ids["train_ids"], ids["val_ids"], 2 if trainer.name == "trase" else 1
    has_test = trainer.name == "trase" or group.startswith("interp")
    return ids["ids"][::4], ids["ids"][2::4] if has_test else [], 2


def _camera(folder: Path, name: str, reduction: int) -> Camera:
    file, photo = folder / "camera" / f"{name}.json", folder / "rgb" / f"{reduction}x" / f"{name}.png"
    with reading(file):
        lens = read_json(file)
        width, height = (round(side / reduction) for side in lens["image_size"])
        return centred_camera(
            pose_from(np.transpose(lens["orientation"]), lens["position"]),
            (lens["focal_length"] / reduction,) * 2,
            image_size(photo) if photo.is_file() else (width, height),
            name=name,
            photo=photo,
        )


def _colmap_route(cameras: list[Camera], count: int, trainer: Trainer) -> list[Camera]:
    """Given a `colmap` folder, TRASE recentres the poses in it, and takes times from the images' numbers."""
    saved = trainer.folder and cameras_json.locate(trainer.folder, trainer)
    if not saved:
        raise InputError("TRASE took its poses from the colmap folder, and the model has no cameras.json")
    with reading(saved):
        by_name = {camera.name: camera for camera in cameras_json.read(saved, trainer).cameras}
    return [
        replace(
            by_name[camera.name],
            time=int(camera.name) / (count - 1) if camera.name.isdecimal() else 0.0,
            splits=camera.splits,
            photo=camera.photo,
        )
        for camera in cameras
        if camera.name in by_name
    ]
