"""A tiny scene of separate blobs, with a grouping that is known by construction."""

import json
from dataclasses import dataclass, replace

import numpy as np
from plyfile import PlyData, PlyElement

from intrinsic_gs_ns import Result, Scene, read_scene
from intrinsic_gs_ns.methods.grouping import Grouping, Hierarchy
from intrinsic_gs_ns.result.edits import Rows
from intrinsic_gs_ns.scene import Camera, Gaussians

UP = np.array([0.0, 0.6, 0.8])
# Two halves of object 1, object 2 which moves, the background, floaters, and unassigned rows.
SIZES = [40, 30, 50, 90, 6, 4]
CENTRES = np.array([[-2, 0, 0], [-1.6, 0, 0], [0, 0, 0], [2, 0, 0], [0, 0, 1.5], [0, 0, -1.5]])
BLOB_OF_ROW = np.random.default_rng(0).permutation(np.repeat(np.arange(6), SIZES))
LABELS = np.array([1, 1, 2, 3, 4, 0], np.int32)[BLOB_OF_ROW]


def gaussians(rest=3, seed=1):
    random, count = np.random.default_rng(seed), len(LABELS)
    return Gaussians(
        means=(CENTRES[BLOB_OF_ROW] + random.uniform(-0.3, 0.3, (count, 3))).astype("f4"),
        quats_wxyz=random.normal(size=(count, 4)),
        log_scales=random.uniform(-3.2, -2.2, (count, 3)),
        opacity_logits=random.uniform(1, 4, count),
        sh_dc=random.uniform(-1, 1, (count, 3)),
        sh_rest=random.normal(0, 0.3, (count, rest, 3)).astype("f4"),
    )


def grouping():
    """Leaves 0 and 1 join at granularity -1, and leaf 2 joins them at 2."""
    return Grouping(
        leaf_of_row=np.where(BLOB_OF_ROW == 5, -1, BLOB_OF_ROW).astype(np.int32),
        hierarchy=Hierarchy(5, np.array([[0, 1], [5, 2]], np.int32), np.array([-1, 2], np.float32)),
        leaf_pairs=np.array([[0, 1], [1, 2]], np.int32),
        leaf_affinities=np.array([1, 0.125], np.float32),
        margins=np.array([-0.5, -0.5, -0.25, 0.75, 1, 0.5, 0.875], np.float32),
        kinds=np.array([0, 0, 0, 1, 2, 0, 0], np.uint8),
        moving=np.array([0, 0, 1, 0, 0, 0, 1], bool),
        up=UP,
    )


def camera(name="front", position=(0, -7, 0), **changes):
    view = Camera.looking_at(
        np.array(position, float), np.zeros(3), np.array([0, 0, 1]), fov=50, width=64, height=48
    )
    return replace(view, name=name, **{"splits": ("test",)} | changes)


@dataclass(frozen=True)
class Rising:
    """Object 2 rises by the time."""

    def pose(self, canonical, rows, time, device):
        return replace(
            canonical, means=canonical.means + np.outer(LABELS[rows] == 2, [0, 0, time]).astype("f4")
        )


def memory_result(*, moving=False, **changes):
    scene = Scene(gaussians(), (camera(),), Rising() if moving else None)
    return Result(replace(scene, **changes), grouping())


def columns(source):
    """PLY properties by name, made without the product's writer."""
    rest = source.sh_rest.transpose(0, 2, 1).reshape(len(source), -1)
    blocks = {"f_dc": source.sh_dc, "f_rest": rest, "scale": source.log_scales, "rot": source.quats_wxyz}
    numbered = {f"{name}_{i}": column for name, block in blocks.items() for i, column in enumerate(block.T)}
    return dict(zip("xyz", source.means.T, strict=True)) | {"opacity": source.opacity_logits} | numbered


def write_columns(path, properties, **options):
    records = np.rec.fromarrays(list(properties.values()), names=list(properties)).view(np.ndarray)
    PlyData([PlyElement.describe(records, "vertex")], **options).write(path)
    return path


def file_result(path, seed=1):
    """A result of a PLY that has an extra property."""
    write_columns(path, columns(gaussians(seed=seed)) | {"row": np.arange(len(LABELS), dtype="u2")})
    return Result(read_scene(path), grouping())


def read_ply(path):
    return PlyData.read(path, mmap=False)["vertex"].data


def reassembled(folder):
    """The input's rows, from a result folder's files as the docs describe them."""
    labels, aside = np.load(folder / "labels.npy"), np.load(folder / "aside.npy")
    entries = json.loads((folder / "objects.json").read_text())["objects"]
    masks = {entry["file"]: (labels == entry["id"]) & (aside == 0) for entry in entries}
    masks["objects/unassigned.ply"] = (labels == 0) & (aside == 0)
    masks |= {"objects/haze.ply": aside == 1, "trash/deleted.ply": aside == 2}
    parts = {name: read_ply(folder / name) for name, mask in masks.items() if mask.any()}
    assert len([*folder.glob("objects/*"), *folder.glob("trash/*")]) == len(parts)
    whole = np.zeros(len(labels), next(iter(parts.values())).dtype)
    for name, part in parts.items():
        assert len(part) == masks[name].sum()
        whole[masks[name]] = part
    return whole


def rows_of(*labels):
    return Rows.of(np.isin(LABELS, labels))


def contents(folder):
    """Everything under a folder, hidden files and empty folders too."""
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }
