"""Works out what a path is, and reads it. A new trainer is one module in `runs` and one entry in `RUNS`."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Protocol

from ..files.faults import FileError, reading
from ..files.paths import absolute
from ..formats import SUFFIXES, read_splat_file, sog
from ..scene import Scene
from .datasets import Trainer, attach_dataset, locate_dataset
from .runs import dynamic3d, gsplat_trainer, model_folder, sequence, splatfacto, splatfacto_export


class Run(Protocol):
    def matches(self, path: Path) -> bool: ...

    def read(self, path: Path, data: Path | None) -> Scene: ...


RUNS: tuple[Run, ...] = (model_folder, gsplat_trainer, splatfacto, splatfacto_export, dynamic3d, sequence)
# nerfstudio nests a run as outputs/EXPERIMENT/METHOD/TIME.
_RUNS_BELOW = [
    f"{'*/' * depth}{marker}" for depth in (1, 2, 3) for marker in ("config.yml", "cfg_args", "cfg.yml")
]
# Every result folder has one, and it may be the scene's own folder.
_GROUPING = "grouping.npz"


def read_scene(path: str | PathLike[str], *, data: str | PathLike[str] | None = None) -> Scene:
    """Open a splat file, a trainer's output or a folder of frames, with the cameras of the dataset `data`."""
    path, data = absolute(path), None if data is None else absolute(data)
    with reading(path):
        if not path.is_file() and not path.is_dir():
            raise FileError(path, "it is not a regular file" if path.exists() else "no such file or folder")
        scene = _read(path, data)
    assert scene.source
    return replace(scene, source=replace(scene.source, data=data))


def _read(path: Path, data: Path | None) -> Scene:
    if path.is_file() and path.stat().st_size == 0:
        raise FileError(path, "the file is empty")
    for run in RUNS:
        if run.matches(path):
            return run.read(path, data)
    if not sog.matches(path):
        if locate_dataset(path, Trainer()):
            raise FileError(
                path, "it is a dataset, not a trained splat: give the splat, and this with --data"
            )
        if path.is_dir():
            return _read(_only_scene_in(path), data)
    return attach_dataset(model_folder.note_if_canonical(read_splat_file(path), path), Trainer(), data)


def _only_scene_in(folder: Path) -> Path:
    files = [file for file in folder.glob("[!.]*") if file.suffix.lower() in (*SUFFIXES, ".ckpt", ".pt")]
    found = sorted(file for file in files if file.is_file() and file.name != _GROUPING)
    found = found or sorted({marker.parent for pattern in _RUNS_BELOW for marker in folder.glob(pattern)})
    if not found and (folder / _GROUPING).is_file():
        raise FileError(folder, "it is a result, not a scene: open it with view, export or load_result")
    if not found:
        raise FileError(folder, "it holds no splat file, no trained model and no sequence of frames")
    if len(found) > 1:
        names = " or ".join(str(scene.relative_to(folder)) for scene in found[-2:])
        raise FileError(folder, f"it holds {len(found)} scenes: name one, such as {names}")
    return found[0]
