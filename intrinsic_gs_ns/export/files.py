"""Writing chosen objects as splat files."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import cast

import numpy as np

from ..errors import InputError
from ..files.paths import absolute
from ..files.staging import files_in, refuse_overwriting, staged
from ..formats.ply import write_ply
from ..options import Coordinates, Format, Only, Up, check_choice
from ..result import Result
from ..result.objects import rows_by_label
from ..result.saving import object_stem
from ..scene.transform import with_sh_degree
from ..threads import map_threads
from .names import named_stem
from .posing import check_time, placement, posed
from .selection import select_rows

MAX_FRAMES = 100_000
_FILE_FORMATS = ("ply", "spz", "splat")
_OTHER_FORMATS = ("sog", "ksplat", "glb", "gltf", "obj", "usdz", "pt", "ckpt", "npz", "zip")


def export_objects(
    result: Result,
    path: str | PathLike[str],
    objects: Sequence[int | str] = (),
    *,
    only: Only | None = None,
    invert: bool = False,
    separate: bool = False,
    labelled: bool = False,
    time: float | None = None,
    frames: int | None = None,
    coordinates: Coordinates = "scene",
    up: Up | None = None,
    sh_degree: int | None = None,
    format: Format | None = None,
) -> list[Path]:
    """Write objects, with the result's edits, and return the files written. Nothing is overwritten.

    Args:
        result: What `segment` or `load_result` returned, at the granularity to export.
        path: A .ply, .spz or .splat file, or a folder.
        objects: Ids or names. The default is the whole scene.
        only: Keep one sort: "objects", "background", "floaters", "moving" or "static".
        invert: Write everything but that selection.
        separate: Write a file for each object.
        labelled: Add each row's label to a PLY, as the property `object_id`.
        time: The moment of a 4D scene, from 0 to 1. The default is the middle.
        frames: Write a 4D scene at this many evenly spaced times.
        coordinates: "scene" as the input is, "upright" and centred, or the "dataset"'s own.
        up: The axis that points up in upright coordinates. The default is "minus-y".
        sh_degree: Cut or pad the spherical harmonics to this degree.
        format: For a folder: "ply", "spz", "splat", or "nerfstudio" for a new run.
    """
    path = absolute(path)
    is_file = path.suffix.lower()[1:] in _FILE_FORMATS
    format = _choose_format(path, is_file, format)
    rows = select_rows(result, objects, only=only, invert=invert)
    if format == "nerfstudio":
        if separate or labelled or coordinates != "scene" or {time, frames, up, sh_degree} != {None}:
            raise InputError("a nerfstudio run keeps its Gaussians as they are, so it takes only a selection")
        from .nerfstudio_run import write_run

        return write_run(result.scene, rows, path)
    if is_file and (separate or frames is not None):
        raise InputError(f"{path} is one file, but separate objects and frames need a folder")
    writer = _Writer(result, format, labelled, sh_degree)
    times = _times(result, time, frames)
    parts = _separate(result, rows) if separate else {"selection": rows}
    # One placement serves all frames, so that an object keeps its motion.
    similarities = {name: placement(result, part, time, coordinates, up) for name, part in parts.items()}
    jobs = {
        path.name if is_file else f"{_stem(name, frame, separate)}.{format}": (name, moment)
        for name in parts
        for frame, moment in times.items()
    }
    folder = path.parent if is_file else path
    refuse_overwriting(folder, jobs)
    with staged(folder) as new:

        def write(file: str) -> None:
            name, moment = jobs[file]
            (new / file).parent.mkdir(exist_ok=True)
            writer.write(new / file, parts[name], moment, similarities[name])

        if result.scene.motion is None:
            map_threads(write, jobs)
        else:  # a motion may be the caller's own function, or use every core already
            for file in jobs:
                write(file)
        written = files_in(new)
    return [folder / name for name in written]


@dataclass(frozen=True)
class _Writer:
    result: Result
    format: Format
    labelled: bool
    sh_degree: int | None

    def __post_init__(self) -> None:
        if self.labelled and self.format != "ply":
            raise InputError(f"only a PLY can hold labels, and the format is {self.format}")
        if self.sh_degree is not None and self.format == "splat":
            raise InputError("a .splat file holds no spherical harmonics, so it takes no SH degree")
        if self.sh_degree not in (None, 0, 1, 2, 3):
            raise InputError(f"the SH degree must be 0, 1, 2 or 3, not {self.sh_degree}")

    def write(self, path: Path, rows: np.ndarray, time: float | None, similarity: np.ndarray | None) -> None:
        scene = self.result.scene
        labels = self.result.labels[rows] if self.labelled else None
        if self.format == "ply" and scene.motion is None and similarity is None and self.sh_degree is None:
            write_ply(path, scene, rows, labels=labels)
            return
        gaussians = posed(scene, rows, time, similarity)
        if self.sh_degree is not None:
            gaussians = with_sh_degree(gaussians, self.sh_degree)
        if self.format == "ply":
            write_ply(path, scene, rows, gaussians, labels=labels)
        elif self.format == "spz":
            from ..formats.spz import write_spz

            write_spz(path, gaussians, antialiased=scene.rules.antialiased)
        else:
            from ..formats.splat import write_splat

            write_splat(path, gaussians)


def _choose_format(path: Path, is_file: bool, format: Format | None) -> Format:
    suffix = path.suffix.lower()[1:]
    if suffix in _OTHER_FORMATS or path.name.lower().endswith(".compressed.ply"):
        raise InputError(f"cannot write {path}: the formats are plain .ply, .spz and .splat")
    if is_file and format not in (None, suffix):
        raise InputError(f"{path} does not go with the format {format}")
    chosen = suffix if is_file else format or "ply"
    check_choice("format", chosen, Format)
    return cast(Format, chosen)


def _times(result: Result, time: float | None, frames: int | None) -> dict[str, float | None]:
    """The time of each frame, by its file's stem. A single moment has no stem."""
    if frames is None:
        check_time(result.scene, time)
        return {"": time}
    if time is not None:
        raise InputError("give one time or a number of frames, not both")
    if not 2 <= frames <= MAX_FRAMES:
        raise InputError(f"frames must be from 2 to {MAX_FRAMES:,}, not {frames}")
    check_time(result.scene, 0.0)
    return {f"frame_{index:05d}": index / (frames - 1) for index in range(frames)}


def _separate(result: Result, rows: np.ndarray) -> dict[str, np.ndarray]:
    stems = {entry.id: named_stem(entry) for entry in result.objects} | {0: object_stem(0)}
    parts = enumerate(rows_by_label(result.labels[rows]))
    return {stems[label]: rows[part] for label, part in parts if len(part)}


def _stem(name: str, frame: str, separate: bool) -> str:
    return f"{name}/{frame}" if frame and separate else frame or name
