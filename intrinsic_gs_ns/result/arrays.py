"""The NumPy archives of a result folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from ..files.faults import reading
from ..methods.grouping import KINDS, Grouping, Hierarchy
from ..scene import Camera, Gaussians, RasterRules, Scene

_GROUPING_TYPES = {
    "leaf_of_row": np.int32,
    "leaf_pairs": np.int32,
    "leaf_affinities": np.float32,
    "margins": np.float32,
    "kinds": np.uint8,
    "moving": np.bool_,
    "up": np.float64,
}
_CAMERA_FIELDS = ("fx", "fy", "cx", "cy", "width", "height", "name", "time")


def write_grouping(path: Path, grouping: Grouping) -> None:
    arrays: dict[str, Any] = {
        name: np.asarray(getattr(grouping, name), dtype) for name, dtype in _GROUPING_TYPES.items()
    }
    np.savez(path, merges=grouping.hierarchy.merges, heights=grouping.hierarchy.heights, **arrays)


def read_grouping(path: Path) -> Grouping:
    with _archive(path) as archive:
        arrays = {name: archive[name].astype(dtype, copy=False) for name, dtype in _GROUPING_TYPES.items()}
        merges, heights = archive["merges"].astype(np.int32), archive["heights"].astype(np.float32)
        grouping = Grouping(
            hierarchy=Hierarchy(len(arrays["kinds"]) - len(merges), merges, heights), **arrays
        )
        if not _is_consistent(grouping):
            raise ValueError("its arrays do not fit together")
    return grouping


def write_snapshot(path: Path, scene: Scene) -> None:
    """Keep a scene that has no file of its own, at its middle time."""
    cameras = [
        {"world_to_camera": camera.world_to_camera.tolist(), "splits": camera.splits}
        | {name: getattr(camera, name) for name in _CAMERA_FIELDS}
        for camera in scene.cameras
    ]
    views = {"cameras": cameras, "rules": asdict(scene.rules), "background": scene.background}
    arrays = {field.name: getattr(scene.at(), field.name) for field in fields(Gaussians)}
    np.savez(path, views=json.dumps(views, default=np.generic.item), **arrays)


def read_snapshot(path: Path) -> Scene:
    with _archive(path) as archive:
        arrays = {field.name: archive[field.name] for field in fields(Gaussians)}
        views = json.loads(archive["views"].item())
        cameras = tuple(
            Camera(
                np.array(entry["world_to_camera"]),
                **{name: entry[name] for name in _CAMERA_FIELDS},
                splits=tuple(entry["splits"]),
            )
            for entry in views["cameras"]
        )
        gaussians = Gaussians(sheared=bool(arrays.pop("sheared")), **arrays)
        return Scene(
            gaussians, cameras, rules=RasterRules(**views["rules"]), background=tuple(views["background"])
        )


@contextmanager
def _archive(path: Path) -> Iterator[Any]:
    with reading(path), path.open("rb") as file:
        yield np.lib.npyio.NpzFile(file)


def _is_consistent(grouping: Grouping) -> bool:
    tree = grouping.hierarchy
    made = np.arange(tree.leaf_count, tree.node_count)[:, None]
    return bool(
        tree.leaf_count >= 0
        and grouping.leaf_of_row.ndim == 1
        and tree.merges.shape == (len(tree.heights), 2)
        and grouping.leaf_pairs.shape == (len(grouping.leaf_affinities), 2)
        and grouping.margins.shape == grouping.moving.shape == grouping.kinds.shape == (tree.node_count,)
        and grouping.up.shape == (3,)
        and np.all((tree.merges >= 0) & (tree.merges < made))
        and np.all((grouping.leaf_of_row >= -1) & (grouping.leaf_of_row < tree.leaf_count))
        and np.all((grouping.leaf_pairs >= 0) & (grouping.leaf_pairs < tree.leaf_count))
        and np.all(grouping.kinds < len(KINDS))
    )
