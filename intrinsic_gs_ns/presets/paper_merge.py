"""What the paper's communities do over time, and which of them its long-range merge joins."""

from dataclasses import fields

import numpy as np

from ..cues.motion import residuals
from ..graph import members
from ..partition.long_range import Coverage, MergeRule, long_range_groups
from ..rendering import open_frame
from ..scene import Camera, Scene
from .paper_settings import PaperSettings

_FOLLOWED = 1000
"""How many Gaussians of a community are enough for its mean trajectory."""
_IMAGE_SIZE = 400


def follow_communities(
    scene: Scene, rows: np.ndarray, labels: np.ndarray, steps: int, device: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each community's (C, T, 3) mean displacement, and (C,) how far its Gaussians stray from their mean."""
    starts, nodes = members(labels, labels.max() + 1)
    sizes = np.diff(starts)
    ranks = np.arange(len(nodes)) - np.repeat(starts[:-1], sizes)
    followed = nodes[ranks % np.repeat(-(-sizes // _FOLLOWED), sizes) == 0]
    shifts = np.stack([shift for shift, _ in residuals(scene, rows[followed], steps, device)], axis=1)
    strays = np.sqrt(shifts.var(axis=1).sum(axis=1))
    return _means(shifts, labels[followed]), _means(strays, labels[followed])


def merge_groups(
    scene: Scene,
    views: tuple[Camera, ...],
    leaf_of_row: np.ndarray,
    trajectories: np.ndarray,
    settings: PaperSettings,
    device: str,
) -> list[list[int]]:
    """The groups of communities to join."""
    assigned = leaf_of_row >= 0
    labels = leaf_of_row[assigned]
    norms = np.linalg.norm(trajectories - trajectories.mean(axis=1, keepdims=True), axis=(1, 2))
    # What is left of a static community's trajectory is noise, which neighbours share.
    able = np.flatnonzero(
        (np.bincount(labels) >= settings.merge_min_size) & (norms >= settings.static_threshold)
    )
    colours = _means(scene.gaussians.sh_dc[assigned], labels)

    def measure() -> Coverage:
        chosen = np.unique(np.linspace(0, len(views) - 1, settings.merge_views).round().astype(int))
        areas, borders = np.zeros((2, len(colours) + 1, len(chosen)))
        for column, index in enumerate(chosen):
            camera = views[index].within(_IMAGE_SIZE)
            frame = open_frame(scene.at(camera.time, device=device), camera, scene.rules, device)
            image = frame.label_map(leaf_of_row + 1)
            rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
            areas[:, column] = np.bincount(image.ravel(), minlength=len(areas)) / image.size
            borders[:, column] = np.bincount(rim, minlength=len(areas)) / image.size
        return Coverage(areas[able + 1], borders[able + 1].mean(axis=1))

    rule = MergeRule(**{field.name: getattr(settings, f"merge_{field.name}") for field in fields(MergeRule)})
    groups = long_range_groups(trajectories[able], colours[able], measure, rule)
    return [able[list(group)].tolist() for group in groups]


def _means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(C, ...) float64: the mean of (N, ...) values for each label."""
    sums = np.stack([np.bincount(labels, column) for column in values.reshape(len(values), -1).T], axis=1)
    return (sums / np.bincount(labels)[:, None]).reshape(-1, *values.shape[1:])
