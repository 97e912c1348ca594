"""Objects as watertight, coloured meshes in GLB files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.staging import refuse_overwriting, staged
from ..formats import format_of
from ..result import SceneObject
from ..result.miniature import Miniature
from ..scene.transform import transform
from ..threads import map_threads
from .names import named_stem, unused
from .placement import PLACEMENTS, Placement, write_placements
from .selection import Selected
from .solid import COLOURS, Mesh, closed_surface

_MOST_GAUSSIANS = 60_000
_TO_GLTF = np.diag([-1.0, -1.0, 1.0, 1.0])
"""From upright coordinates, as splats are turned, so that a mesh and its splat's GLB lie on each other."""


@dataclass(frozen=True, eq=False)
class Asset:
    """An object in a frame of its own, whose origin is the middle of its base."""

    entry: SceneObject
    stem: str
    rows: np.ndarray
    similarity: np.ndarray
    """(4, 4) from the scene into that frame."""
    mesh: Mesh


def asset_rows(selected: Selected, exact: bool) -> dict[int, np.ndarray]:
    """By id. Floors, walls and floaters make no solid things, so they count only if named one by one."""
    result = selected.result
    present = np.bincount(result.labels[selected.mask], minlength=result.labels.max() + 1)
    ids = selected.ids or [
        entry.id for entry in result.objects if entry.kind == "object" and present[entry.id]
    ]
    if not ids:
        raise InputError("the selection holds no objects: give the ids of what should become a mesh")
    kept = selected.mask & ~result.haze(() if exact else ids)
    return {label: result.rows_of(label)[kept[result.rows_of(label)]] for label in ids}


def make_assets(selected: Selected, rows: dict[int, np.ndarray], placement: Placement) -> list[Asset]:
    result, scale = selected.result, placement.scale or 1.0
    # A motion may be the caller's own function, so it is not called from threads.
    boxes = {label: placement.box(selected, own) for label, own in rows.items()}
    posed = result.scene.at(placement.time)

    def make(label: int) -> Asset:
        box, similarity = boxes[label], placement.standing(boxes[label])
        into_box = np.eye(4)
        into_box[:3] = scale * np.c_[box.axes, -box.axes @ box.base]
        gaussians = Miniature.sample(result, posed, rows[label], _MOST_GAUSSIANS).gaussians.diffuse()
        if not len(gaussians):
            raise InputError(f"{result.object(label).name} has no usable Gaussians at that time")
        mesh = closed_surface(transform(gaussians, into_box), scale * box.size)
        mesh.apply_transform(similarity @ np.linalg.inv(into_box))
        return Asset(result.object(label), named_stem(result, label), rows[label], similarity, mesh)

    return map_threads(make, rows)


def write_meshes(
    selected: Selected, path: Path, time: float | None, scale: float | None, exact: bool
) -> list[Path]:
    """A folder gets a file for each object. One file has a named node for each, in its place."""
    result, rows, is_file = selected.result, asset_rows(selected, exact), format_of(path) is not None
    placement = Placement(result, "upright", None, scale, time)
    folder, names = (
        (path.parent, [path.name]) if is_file else (path, [f"{named_stem(result, n)}.glb" for n in rows])
    )
    refuse_overwriting(folder, names)
    assets = make_assets(selected, rows, placement)
    with staged(folder) as new:
        if is_file:
            _write_glb(new / path.name, assets, np.asarray(placement.of_selection(selected)))
        else:
            files = dict(zip(names, assets, strict=True))
            for name, asset in files.items():
                _write_glb(new / name, [asset], asset.similarity)
            write_placements(
                new / unused(folder / PLACEMENTS).name,
                result,
                _TO_GLTF @ np.asarray(placement.of_scene),
                {name: (asset.entry.id, _TO_GLTF @ asset.similarity) for name, asset in files.items()},
            )
    return [folder / name for name in names]


def _write_glb(path: Path, assets: list[Asset], whole: np.ndarray) -> None:
    from trimesh import Scene

    scene = Scene()
    for asset in assets:
        mesh = Mesh(asset.mesh.vertices @ _TO_GLTF[:3, :3], asset.mesh.faces, process=False)
        # glTF's colours are linear (IEC 61966-2-1), and 8 bits of those would band in the dark.
        srgb = np.asarray(asset.mesh.vertex_attributes[COLOURS])
        linear = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
        mesh.vertex_attributes["_COLOR_0"] = linear.astype(np.float32).clip(0, 1)
        place = np.eye(4)
        place[:3, 3] = _TO_GLTF[:3, :3] @ (whole[:3, 3] - asset.similarity[:3, 3])
        scene.add_geometry(mesh, node_name=asset.stem, geom_name=asset.stem, transform=place)
    names = {asset.stem: asset.entry.name for asset in assets}

    def finish(gltf: dict[str, Any]) -> None:
        for node in gltf["nodes"]:
            node["name"] = names.get(node["name"], node["name"])
        for attributes in (mesh["primitives"][0]["attributes"] for mesh in gltf["meshes"]):
            attributes["COLOR_0"] = attributes.pop("_COLOR_0")

    path.write_bytes(scene.export(file_type="glb", include_normals=True, tree_postprocessor=finish))
