"""gsplat's trainer normalises its COLMAP dataset and saves no record of it, so its steps are repeated."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...files.sparse_model import model_file, read_points
from ...scene import Camera
from ...scene.rotations import shortest_rotation, unit
from ..datasets import Dataset, Trainer, colmap, read_dataset
from ..datasets.conventions import moved, pose_from, refined, similarity

_HALF_TURNS = [np.diag([x, y, x * y, 1.0]) for x in (1, -1) for y in (1, -1)]
_POINT_SAMPLE, _GAUSSIAN_SAMPLE = 256, 8192


def read_in_run_frame(
    path: Path, trainer: Trainer, means: np.ndarray, adjustments: np.ndarray | None
) -> Dataset:
    cameras, to_scene, _ = read_dataset(path, trainer)
    file = colmap.locate(path, trainer)
    if file and trainer.options.get("normalize_world_space", True):
        points = read_points(model_file(file.parent, "points3D"))
        if len(points) < 4:
            raise InputError("its points3D has too few points to repeat the trainer's normalisation")
        # The principal axes have no fixed signs, and releases differ in whether they turn the result over.
        normal = _normalisation(cameras, points)
        options = [turn @ normal for turn in _HALF_TURNS] + ([] if trainer.options else [np.eye(4)])
        to_scene = min(options, key=lambda transform: _misfit(points, transform, means))
        cameras = moved(cameras, to_scene)
    return Dataset(cameras if adjustments is None else refined(cameras, adjustments, _adjusted), to_scene)


def _normalisation(cameras: Sequence[Camera], points: np.ndarray) -> np.ndarray:
    """The points' median at the origin and their principal axes along ours, in units of camera distance."""
    positions = np.array([camera.position for camera in cameras])
    downs, forwards = np.array([camera.world_to_camera[1:3, :3] for camera in cameras]).transpose(1, 0, 2)
    # Medians are taken per axis, so each depends on the rotation before it.
    upright = shortest_rotation(unit(downs.mean(axis=0)), np.array([0.0, 1.0, 0.0]))
    positions, forwards, points = positions @ upright.T, forwards @ upright.T, points @ upright.T
    focus = np.median(positions - (positions * forwards).sum(axis=1, keepdims=True) * forwards, axis=0)
    axes = np.linalg.eigh(np.cov(points.T))[1][:, ::-1].T.copy()
    axes[0] *= np.sign(np.linalg.det(axes))
    rigid = np.eye(4)
    rigid[:3, :3], rigid[:3, 3] = axes @ upright, -axes @ np.median(points, axis=0)
    return similarity(rigid, 1 / float(np.median(np.linalg.norm(positions - focus, axis=1))))


def _misfit(points: np.ndarray, transform: np.ndarray, means: np.ndarray) -> float:
    """How far the sparse points lie from the Gaussians that grew out of them, in the dataset's units."""
    points = points[:: 1 + len(points) // _POINT_SAMPLE] @ transform[:3, :3].T + transform[:3, 3]
    means = means[:: 1 + len(means) // _GAUSSIAN_SAMPLE].astype(np.float64)
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ means.T + (means**2).sum(axis=1)
    return float(np.median(np.fmin.reduce(squares, axis=1)) / (transform[0, :3] ** 2).sum())


def _adjusted(camera: Camera, values: np.ndarray) -> np.ndarray:
    """`pose_opt` learns a shift and the first two rows of a rotation, in the camera's own axes."""
    shift, first, second = values.reshape(3, 3) + np.eye(3, k=-1)
    third = unit(np.cross(first, second))
    axes = camera.world_to_camera[:3, :3].T
    return pose_from(
        axes @ [unit(first), np.cross(third, unit(first)), third], camera.position + axes @ shift
    )
