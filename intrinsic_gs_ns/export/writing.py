"""Chosen objects as files, or as gsplat's tensors."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast, get_args

import numpy as np

from ..errors import InputError, needing_extra
from ..files.paths import absolute
from ..files.staging import files_in, refuse_overwriting, staged
from ..formats import WRITTEN, format_of, write_splat_file
from ..limits import MAX_FRAMES
from ..options import Coordinates, Format, Only, Up, check_choice
from ..result import Result
from ..result.choice import Objects
from ..result.shapes import rows_by_label
from ..scene.transform import transform, with_sh_degree
from ..threads import map_threads
from .fill import FILL_PROPERTY
from .names import named_stem, unused
from .placement import PLACEMENTS, Placement, write_placements
from .selection import Piece, Selected, check_time, select

if TYPE_CHECKING:
    import torch

_OTHER_SUFFIXES = (".ksplat", ".gltf", ".obj", ".stl", ".usdz", ".xml", ".pt", ".ckpt", ".npz", ".zip")
# The options that a format has no use for.
_IDLE = {
    "nerfstudio": (
        "separate",
        "labelled",
        "fill",
        "time",
        "frames",
        "coordinates",
        "up",
        "scale",
        "sh_degree",
    ),
    "mesh": ("labelled", "fill", "frames", "up", "sh_degree"),
    "mjcf": ("labelled", "fill", "frames", "up", "sh_degree"),
}


def export_objects(
    result: Result,
    path: str | PathLike[str],
    objects: Objects = (),
    *,
    only: Only | None = None,
    invert: bool = False,
    exact: bool = False,
    fill: bool = False,
    separate: bool = False,
    labelled: bool = False,
    time: float | None = None,
    frames: int | None = None,
    coordinates: Coordinates = "scene",
    up: Up | None = None,
    scale: float | None = None,
    sh_degree: int | None = None,
    format: Format | None = None,
) -> list[Path]:
    """Write objects, with the result's edits, and return the files that hold them. Nothing is overwritten.

    Args:
        result: What `segment` or `load_result` returned, at the granularity to export.
        path: A .ply, .compressed.ply, .sog, .spz, .splat or .glb file, or a folder.
        objects: Ids or names. The default is the whole scene.
        only: Keep one sort: "subject", "objects", "background", "floaters", "moving" or "static".
        invert: Write everything but that selection.
        exact: Keep the objects' haze, so that a file holds every row of their labels.
        fill: Close the holes that removed objects leave. A `UserWarning` tells of those that stay open.
        separate: Write a file for each object. Upright ones come with `placements.json`.
        labelled: Add each row's label to a PLY, as the property `object_id`.
        time: The moment of a 4D scene, from 0 to 1. The default is the middle.
        frames: Write a 4D scene at this many evenly spaced times.
        coordinates: "scene" as the input is, "upright" on its base, or the "dataset"'s own.
        up: The axis that points up in upright coordinates. The default is "minus-y".
        scale: How many metres one unit of those coordinates is. The files are then in metres.
        sh_degree: Cut or pad the spherical harmonics to this degree.
        format: For a folder, a file's suffix; "mesh" for GLB meshes, "mjcf" for a MuJoCo scene, or
            "nerfstudio" for a new run.
    """
    path = absolute(path)
    format = choose_format(path, format)
    is_file = format_of(path) is not None
    flags = {"separate": separate, "labelled": labelled, "fill": fill, "coordinates": coordinates != "scene"}
    values = {"time": time, "frames": frames, "up": up, "scale": scale, "sh_degree": sh_degree}
    for name in _IDLE.get(format, ()):
        if flags.get(name) or values.get(name) is not None:
            raise InputError(f"{name} has no effect on the format {format}")
    if is_file and (separate or frames is not None):
        raise InputError(f"{path} is one file, but separate objects and frames need a folder")
    if separate and fill:
        raise InputError("filled holes belong to a scene, so they do not go with separate objects")
    times = _times(result, time, frames)
    selected = select(result, objects, only=only, invert=invert, exact=exact, fill=fill)
    if format == "nerfstudio":
        from .nerfstudio_run import write_run

        return write_run(result.scene, selected.rows, path)
    if format in ("mesh", "mjcf"):
        if coordinates == "dataset":
            raise InputError(f"the format {format} is always upright")
        from .meshes import write_meshes
        from .mujoco_scene import write_mujoco_scene

        return (write_meshes if format == "mesh" else write_mujoco_scene)(selected, path, time, scale, exact)
    writer = _Writer(
        selected, Placement(selected.result, coordinates, up, scale, time), format, labelled, sh_degree
    )
    if is_file:
        return writer.write_all(path.parent, {path.name: (writer.whole(), time)})
    parts = writer.separate(exact) if separate else {"selection": writer.whole()}
    jobs = {
        f"{_stem(name, frame, separate)}.{format}": (part, moment)
        for name, part in parts.items()
        for frame, moment in times.items()
    }
    return writer.write_all(path, jobs, placed=separate and coordinates == "upright")


def to_splats(
    result: Result,
    objects: Objects = (),
    *,
    only: Only | None = None,
    invert: bool = False,
    exact: bool = False,
    fill: bool = False,
    time: float | None = None,
    coordinates: Coordinates = "scene",
    up: Up | None = None,
    scale: float | None = None,
    sh_degree: int | None = None,
    device: str | torch.device = "cpu",
) -> dict[str, torch.Tensor]:
    """A `splats` dict, as `segment` takes one, on `device`. The other options are `export_objects`'s."""
    with needing_extra("gsplat", "to_splats"):
        import torch

    check_time(result.scene, time)
    selected = select(result, objects, only=only, invert=invert, exact=exact, fill=fill)
    writer = _Writer(
        selected, Placement(selected.result, coordinates, up, scale, time), "ply", False, sh_degree
    )
    gaussians = writer.posed(writer.whole(), time).gaussians
    arrays = {
        "means": gaussians.means,
        "quats": gaussians.quats_wxyz,
        "scales": gaussians.log_scales,
        "opacities": gaussians.opacity_logits,
        "sh0": gaussians.sh_dc[:, None],
        "shN": gaussians.sh_rest,
    }
    return {
        key: torch.from_numpy(np.array(array, "f4", order="C")).to(device) for key, array in arrays.items()
    }


def choose_format(path: Path, format: Format | None) -> Format:
    if format is not None:
        check_choice("format", format, Format)
    if path.suffix.lower() in _OTHER_SUFFIXES:
        raise InputError(
            f"cannot write {path}: a file's name ends in .{', .'.join(WRITTEN)}, "
            f"and the formats of a folder are {', '.join(get_args(Format))}"
        )
    suffix = format_of(path)
    if suffix and format not in (None, suffix) and (suffix, format) != ("glb", "mesh"):
        raise InputError(f"{path} does not go with the format {format}")
    return format or cast(Format, suffix or "ply")


@dataclass(frozen=True, eq=False)
class _Part:
    rows: np.ndarray | None
    """None for the whole selection."""
    similarity: np.ndarray | None
    """One serves all frames, so that an object keeps its motion."""
    label: int = 0


@dataclass(frozen=True)
class _Writer:
    selected: Selected
    placement: Placement
    format: str
    labelled: bool
    sh_degree: int | None

    def __post_init__(self) -> None:
        if self.labelled and self.format != "ply":
            raise InputError(f"only a PLY can hold labels, and the format is {self.format}")
        if self.sh_degree is not None and self.format == "splat":
            raise InputError("a .splat file holds no spherical harmonics, so it takes no SH degree")
        if self.sh_degree not in (None, 0, 1, 2, 3):
            raise InputError(f"the SH degree must be 0, 1, 2 or 3, not {self.sh_degree}")

    def whole(self) -> _Part:
        return _Part(None, self.placement.of_selection(self.selected))

    def separate(self, exact: bool) -> dict[str, _Part]:
        """By file stem. The haze of a whole scene gets a file too, so that the files make up the scene."""
        selected, result = self.selected, self.selected.result
        is_haze = selected.mask & (False if exact or not selected.is_scene else result.haze())
        rows = np.flatnonzero(selected.mask & ~is_haze)
        parts = {
            named_stem(result, label): _Part(rows[own], self.placement.of_rows(selected, rows[own]), label)
            for label, own in enumerate(rows_by_label(result.labels[rows]))
            if len(own)
        }
        return parts | (
            {"haze": _Part(np.flatnonzero(is_haze), self.placement.of_scene)} if is_haze.any() else {}
        )

    def write_all(
        self, folder: Path, jobs: dict[str, tuple[_Part, float | None]], *, placed: bool = False
    ) -> list[Path]:
        result = self.selected.result
        refuse_overwriting(folder, jobs)
        with staged(folder) as new:

            def write(file: str) -> None:
                (new / file).parent.mkdir(exist_ok=True)
                self._write(new / file, *jobs[file])

            # A motion may be the caller's own function, and one file's writer may use every core itself.
            if result.scene.motion is None and len(jobs) > 1:
                map_threads(write, jobs)
            else:
                for file in jobs:
                    write(file)
            written = files_in(new)
            if placed:
                files = {file: (part.label, np.asarray(part.similarity)) for file, (part, _) in jobs.items()}
                whole = np.asarray(self.placement.of_scene)
                write_placements(new / unused(folder / PLACEMENTS).name, result, whole, files)
        return [folder / name for name in written]

    def posed(self, part: _Part, time: float | None) -> Piece:
        """As any renderer reads them alike."""
        piece = self.selected.at(time, part.rows)
        gaussians = piece.gaussians.unsheared()
        if part.similarity is not None:
            gaussians = transform(gaussians, part.similarity)
        if self.sh_degree is not None:
            gaussians = with_sh_degree(gaussians, self.sh_degree)
        return piece._replace(gaussians=gaussians)

    def _write(self, path: Path, part: _Part, time: float | None) -> None:
        selected, result = self.selected, self.selected.result
        rows, changed, is_new = selected.rows if part.rows is None else part.rows, None, None
        if result.scene.motion or selected.fills or part.similarity is not None or self.sh_degree is not None:
            rows, changed, is_new = self.posed(part, time)
        labels = result.labels[rows]
        nodes = enumerate(rows_by_label(labels)) if self.format == "glb" else ()
        write_splat_file(
            path,
            result.scene,
            rows,
            changed,
            labels=labels if self.labelled else None,
            columns={} if is_new is None else {FILL_PROPERTY: is_new.astype(np.uint8)},
            parts=[
                (result.object(label).name if label else "unassigned", own)
                for label, own in nodes
                if len(own)
            ],
            moved=part.similarity is not None,
            up=self.placement.axis,
        )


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


def _stem(name: str, frame: str, separate: bool) -> str:
    return f"{name}/{frame}" if frame and separate else frame or name
