"""The grouping and the copy of a scene, as a result folder keeps them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..files.faults import reading
from ..methods.grouping import KINDS, Grouping, Hierarchy
from ..scene import Camera, Gaussians, RasterRules, Scene
from .shapes import compact

_GROUPING_TYPES = {
    "leaf_of_row": np.int32,
    "leaf_pairs": np.int32,
    "leaf_affinities": np.float32,
    "margins": np.float32,
    "kinds": np.uint8,
    "moving": np.bool_,
    "up": np.float64,
}


def write_grouping(path: Path, grouping: Grouping) -> None:
    arrays: dict[str, Any] = {
        name: np.asarray(getattr(grouping, name), dtype) for name, dtype in _GROUPING_TYPES.items()
    }
    if grouping.visibility is not None:
        arrays["visibility"] = compact(grouping.visibility)
    np.savez(path, merges=grouping.hierarchy.merges, heights=grouping.hierarchy.heights, **arrays)


def read_grouping(path: Path) -> Grouping:
    with _archive(path) as archive:
        arrays = {name: archive[name].astype(dtype, copy=False) for name, dtype in _GROUPING_TYPES.items()}
        if "visibility" in archive:
            arrays["visibility"] = archive["visibility"].astype(np.float32)
        merges, heights = archive["merges"].astype(np.int32), archive["heights"].astype(np.float32)
        grouping = Grouping(
            hierarchy=Hierarchy(len(arrays["kinds"]) - len(merges), merges, heights), **arrays
        )
        if not _is_consistent(grouping):
            raise ValueError("its arrays do not fit together")
    return grouping


def write_snapshot(path: Path, scene: Scene) -> None:
    """Keep a scene that has no file of its own, at its middle time."""
    arrays = {field.name: getattr(scene.at(), field.name) for field in fields(Gaussians)}
    np.savez(path, views=viewing_to_json(scene), **arrays)


def read_snapshot(path: Path) -> Scene:
    with _archive(path) as archive:
        arrays = {field.name: archive[field.name] for field in fields(Gaussians)}
        gaussians = Gaussians(sheared=bool(arrays.pop("sheared")), **arrays)
        return with_viewing(Scene(gaussians), archive["views"].item())


def viewing_to_json(scene: Scene) -> str:
    """How a scene is looked at: its cameras, its rasterizer's rules and its background."""
    cameras = [vars(camera) | {"photo": camera.photo and str(camera.photo)} for camera in scene.cameras]
    viewing = {"cameras": cameras, "rules": asdict(scene.rules), "background": scene.background}
    return json.dumps(viewing, default=lambda array: array.tolist())


def with_viewing(scene: Scene, text: str | bytes) -> Scene:
    def camera(entry: dict[str, Any]) -> Camera:
        types: dict[str, Any] = {
            "world_to_camera": np.array,
            "splits": tuple,
            "distortion": tuple,
            "photo": Path,
        }
        return Camera(
            **entry | {key: to(entry[key]) for key, to in types.items() if entry.get(key) is not None}
        )

    viewing = json.loads(text)
    cameras, rules = tuple(map(camera, viewing["cameras"])), RasterRules(**viewing["rules"])
    return replace(scene, cameras=cameras, rules=rules, background=tuple(viewing["background"]))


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
        and (grouping.visibility is None or grouping.visibility.shape == grouping.leaf_of_row.shape)
        and np.all((tree.merges >= 0) & (tree.merges < made))
        and np.all((grouping.leaf_of_row >= -1) & (grouping.leaf_of_row < tree.leaf_count))
        and np.all((grouping.leaf_pairs >= 0) & (grouping.leaf_pairs < tree.leaf_count))
        and np.all(grouping.kinds < len(KINDS))
    )
