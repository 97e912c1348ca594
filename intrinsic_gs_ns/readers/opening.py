"""Works out what a path is, and reads it. A new trainer is one module in `runs` and one entry in `RUNS`."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Protocol

from ..errors import InputError
from ..files.archive import npz_names
from ..files.faults import FileError, reading
from ..files.paths import GROUPING, absolute
from ..files.ply_elements import read_header
from ..formats import SUFFIXES, glb, read_splat_file, sog, streamed_sog
from ..scene import Scene
from .datasets import Trainer, attach_dataset, locate_dataset
from .runs import Request, dynamic3d, frame_folder, gsplat_trainer, model_folder, splatfacto


class Run(Protocol):
    def matches(self, path: Path) -> bool: ...

    def read(self, path: Path, request: Request) -> Scene: ...


RUNS: tuple[Run, ...] = (model_folder, gsplat_trainer, splatfacto, dynamic3d, frame_folder)
# A folder that holds one of these is one scene.
_MARKERS = (splatfacto.MODELS, "point_cloud/iteration_*", "ckpts/ckpt_*", streamed_sog.INDEX, "means_l.webp")
# nerfstudio nests a run as outputs/EXPERIMENT/METHOD/TIME.
_DEEPEST = 3
_NOT_READ = (".ksplat", ".lcc", ".lcc2")


def read_scene(
    path: str | PathLike[str],
    *,
    data: str | PathLike[str] | None = None,
    lod: int | None = None,
    without_motion: bool = False,
) -> Scene:
    """Open a splat file, a trainer's output or a folder of frames.

    Args:
        path: Any of the files or folders in docs/formats.md.
        data: The dataset, for its cameras and photographs.
        lod: The level of a streamed SOG. The default is 0, the finest.
        without_motion: Read a 4D model's stored Gaussians as a still scene. A still scene stays as it is.
    """
    if lod is not None and not isinstance(lod, Integral):
        raise InputError(f"lod must be a whole number, not {lod!r}")
    path, request = absolute(path), Request(None if data is None else absolute(data), without_motion)
    with reading(path):
        if not path.is_file() and not path.is_dir():
            raise FileError(path, "it is not a regular file" if path.exists() else "no such file or folder")
        scene = _read(path, request, lod)
    assert scene.source
    options: dict[str, int | bool] = {} if lod is None else {"lod": int(lod)}
    options |= {"without_motion": True} if without_motion else {}
    source = replace(scene.source, data=request.data, options=options)
    return replace(scene, source=source, motion=None if without_motion else scene.motion)


def _read(path: Path, request: Request, lod: int | None) -> Scene:
    if path.is_file() and path.stat().st_size == 0:
        raise FileError(path, "the file is empty")
    if streamed_sog.matches(path):
        return attach_dataset(streamed_sog.read(path, lod or 0), Trainer(), request.data)
    run = next((run for run in RUNS if run.matches(path)), None)
    if not run and not sog.matches(path):
        if locate_dataset(path, Trainer()):
            raise FileError(
                path, "it is a dataset, not a trained splat: give the splat, and this with --data"
            )
        if path.is_dir():
            return _read(_only_scene_in(path), request, lod)
    if lod is not None:
        raise FileError(path, "it is not a streamed SOG, so it has no level for --lod to choose")
    if run:
        return run.read(path, request)
    scene = read_splat_file(path)
    model_folder.refuse_canonical(scene, path, request)
    return attach_dataset(scene, Trainer(), request.data)


def _only_scene_in(folder: Path) -> Path:
    found = sorted(_scenes_in(folder, depth=0))
    if not found and (folder / GROUPING).is_file():
        raise FileError(folder, "it is a result, not a scene: open it with view, export or load_result")
    if not found:
        raise FileError(folder, "it holds no splat file, no trained model and no sequence of frames")
    if len(found) > 1:
        names = " or ".join(str(scene.relative_to(folder)) for scene in found[-2:])
        raise FileError(folder, f"it holds {len(found)} scenes: name one, such as {names}")
    return found[0]


def _scenes_in(folder: Path, depth: int) -> Iterator[Path]:
    """All splat data in and below a folder, but for what results hold."""
    # A result may share its scene's folder.
    is_result = (folder / GROUPING).is_file()
    for path in folder.glob("[!.]*"):
        if path.is_file():
            # Deeper down, a lone checkpoint is more likely some other network's.
            is_checkpoint = path.suffix.lower() in (".ckpt", ".pt") and not depth
            if is_checkpoint or (not (is_result and depth) and _may_hold_gaussians(path)):
                yield path
        elif any(any(path.glob(marker)) for marker in _MARKERS):
            yield path
        elif depth + 1 < _DEEPEST and not is_result:
            yield from _scenes_in(path, depth + 1)


def _may_hold_gaussians(file: Path) -> bool:
    """Point clouds, meshes and other arrays share suffixes with splats. A damaged file may be anything."""
    try:
        match file.suffix.lower():
            case ".ply":
                return bool({"rot_0", "packed_rotation"} & read_header(file).vertex_properties())
            case ".npz":
                return file.name != GROUPING and bool({"means", "means3D"} & npz_names(file))
            case ".glb":
                return glb.has_gaussians(file)
    except FileError:
        return True
    return file.suffix.lower() in (*SUFFIXES, *_NOT_READ)
