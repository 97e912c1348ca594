"""Files that hold Gaussians, and no cameras. A new format is one module, and one entry in `FORMATS`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from ..errors import InputError
from ..files.faults import FileError, reading
from ..scene import Gaussians, Scene
from . import compressed_ply, glb, ply, sog, spacetime_ply, splat, spz, streamed_sog, trajectory
from .comments import still_true


class SplatFormat(Protocol):
    def matches(self, path: Path) -> bool: ...

    def read(self, path: Path) -> Scene: ...


# The first that matches reads the file, so special kinds come before the standard one.
FORMATS: tuple[SplatFormat, ...] = (
    *(compressed_ply, spacetime_ply, ply),
    *(streamed_sog, sog, spz, splat, glb, trajectory),
)
SUFFIXES = (".ply", ".sog", ".spz", ".splat", ".glb", ".npz")
WRITTEN = ("ply", "compressed.ply", "sog", "spz", "splat", "glb")
"""The formats that are written, by their suffixes."""


def read_splat_file(path: Path) -> Scene:
    with reading(path):
        path.stat()  # a missing file is reported as such
        for entry in FORMATS:
            if entry.matches(path):
                return entry.read(path)
    raise FileError(path, f"it is not a splat file ({', '.join(SUFFIXES)}), a checkpoint or a run's config")


def format_of(path: Path) -> str | None:
    """Which of `WRITTEN` a file's name asks for."""
    return max((name for name in WRITTEN if path.name.lower().endswith(f".{name}")), key=len, default=None)


def write_splat_file(
    path: Path,
    scene: Scene,
    rows: np.ndarray,
    changed: Gaussians | None = None,
    *,
    labels: np.ndarray | None = None,
    columns: Mapping[str, np.ndarray] | None = None,
    parts: Sequence[tuple[str, np.ndarray]] = (),
    moved: bool = False,
    up: np.ndarray | None = None,
) -> None:
    """Write some rows of a scene, in the format that the file's name asks for.

    Args:
        path: Its name ends in one of `WRITTEN`.
        scene: It also gives the rasterizer's rules and the header's comments.
        rows: Row numbers in the scene.
        changed: Other Gaussians for just these rows, such as posed ones.
        labels: For just these rows. Only a PLY can hold them.
        columns: Further PLY properties, for just these rows. Other formats leave them out.
        parts: Names, each with positions in `rows`. A GLB has a node for each; other formats join them.
        moved: `changed` is in another frame than the scene, so comments about that frame are dropped.
        up: (3,) in that other frame, where it is known.
    """
    format, comments = format_of(path), still_true(scene, changed, moved=moved, up=up)
    if format == "ply":
        return ply.write_ply(path, scene, rows, changed, labels=labels, columns=columns, comments=comments)
    if labels is not None:
        raise InputError(f"only a plain PLY can hold labels, and the format is {format}")
    gaussians = scene.gaussians.take(rows) if changed is None else changed
    match format:
        case "compressed.ply":
            compressed_ply.write_compressed_ply(path, gaussians, comments)
        case "sog":
            sog.write_sog(path, gaussians, scene.rules, comments)
        case "spz":
            spz.write_spz(path, gaussians, antialiased=scene.rules.antialiased)
        case "splat":
            splat.write_splat(path, gaussians)
        case "glb":
            glb.write_glb(path, gaussians, parts or [(path.stem, np.arange(len(rows)))], comments)
        case _:
            raise InputError(f"cannot write {path}: the formats are .{', .'.join(WRITTEN)}")
