"""nerfstudio turns, centres and scales a dataset before it trains, and may then refine each camera."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...files.config import read_json
from ...files.faults import reading
from ...scene import Camera
from ...scene.rotations import cross_matrix, shortest_rotation, unit
from ..datasets import Dataset, Trainer, blender, colmap, locate_dataset, nerfstudio, read_dataset
from ..datasets.conventions import as_matrix, moved, pose_from, refined, similarity

_COLMAP_TO_Z_UP = as_matrix([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]])


class Corrections(NamedTuple):
    """What the camera optimiser learned."""

    values: np.ndarray
    """(training cameras, 6): a translation, then a rotation vector."""
    is_screw: bool
    """The mode is SE3, in which the rotation also bends the translation."""


def saved_transform(folder: Path | None) -> np.ndarray | None:
    """(4, 4) from the dataset's original frame to the run's, where the run has kept it."""
    if folder is None or not (file := folder / "dataparser_transforms.json").is_file():
        return None
    with reading(file):
        saved = read_json(file)
        transform = similarity(as_matrix(saved["transform"]), float(saved["scale"]))
        if not 0 < np.linalg.det(transform) < np.inf or not np.isfinite(transform).all():
            raise InputError("it should hold a rigid transform and a positive scale")
        return transform


def read_in_run_frame(path: Path, trainer: Trainer, corrections: Corrections | None = None) -> Dataset:
    cameras = read_dataset(path, trainer).cameras
    layout, file = locate_dataset(path, trainer) or (None, path)
    applied, applied_scale = nerfstudio.applied_transform(file) if layout is nerfstudio else (np.eye(4), 1.0)
    if layout is nerfstudio and (method := read_json(file).get("orientation_override")):
        trainer = replace(trainer, options={**trainer.options, "orientation_method": method})
    to_scene = saved_transform(trainer.folder)
    if to_scene is None:
        if layout is colmap and trainer.options.get("assume_colmap_world_coordinate_convention", True):
            to_scene = _automatic(moved(cameras, _COLMAP_TO_Z_UP), trainer) @ _COLMAP_TO_Z_UP
        elif layout is blender:
            to_scene = similarity(np.eye(4), float(trainer.options.get("scale_factor", 1)))
        else:
            to_scene = similarity(_automatic(cameras, trainer) @ applied, applied_scale)
    cameras = moved(cameras, similarity(to_scene @ np.linalg.inv(applied), 1 / applied_scale))
    if corrections:
        cameras = refined(cameras, corrections.values, partial(_corrected, is_screw=corrections.is_screw))
    return Dataset(cameras, to_scene)


def _automatic(cameras: Sequence[Camera], trainer: Trainer) -> np.ndarray:
    """What the dataparser would have saved: the cameras' mean up along z, and all in a unit cube."""
    options, rigid = trainer.options, np.eye(4)
    orientation, centre = options.get("orientation_method", "up"), options.get("center_method", "poses")
    if orientation not in ("up", "none") or centre not in ("poses", "none"):
        raise InputError("its cameras cannot be placed without the run's dataparser_transforms.json")
    positions = np.array([camera.position for camera in cameras])
    if orientation == "up":
        up = -np.mean([camera.world_to_camera[1, :3] for camera in cameras], axis=0)
        rigid[:3, :3] = shortest_rotation(unit(up), np.array([0.0, 0.0, 1.0]))
    if centre == "poses":
        rigid[:3, 3] = -rigid[:3, :3] @ positions.mean(axis=0)
    reach = (
        np.abs(positions @ rigid[:3, :3].T + rigid[:3, 3]).max()
        if options.get("auto_scale_poses", True)
        else 1
    )
    return similarity(rigid, float(options.get("scale_factor", 1)) / (reach or 1))


def _corrected(camera: Camera, values: np.ndarray, is_screw: bool) -> np.ndarray:
    """By Rodrigues' formula, and the exponential map of SE(3)."""
    shift, turn = values.reshape(2, 3)
    angle = max(float(np.linalg.norm(turn)), 1e-4)
    cross, versine = cross_matrix(turn), (1 - np.cos(angle)) / angle**2
    rotation = np.eye(3) + np.sin(angle) / angle * cross + versine * cross @ cross
    if is_screw:
        shift = (np.eye(3) + versine * cross + (angle - np.sin(angle)) / angle**3 * cross @ cross) @ shift
    return pose_from(rotation @ camera.world_to_camera[:3, :3].T, camera.position + shift)
