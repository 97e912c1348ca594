"""Model folders of Inria's trainer and its descendants: `point_cloud/iteration_N/point_cloud.ply`."""

import re
from dataclasses import replace
from pathlib import Path

from ...scene import INRIA_RULES, Scene, Source
from ..datasets import Trainer, find_dataset, locate_dataset, read_dataset
from ..files.faults import FileError, reading
from ..files.text import read_cfg_args
from ..splats import ply
from . import deformable

_ITERATION = re.compile(r"iteration_(\d+)")


def matches(path: Path) -> bool:
    return _locate(path) is not None


def read(path: Path, data: Path | None) -> Scene:
    folder, iteration = _locate(path) or (path, None)
    iteration = iteration or _latest_iteration(folder)
    file = iteration / "point_cloud.ply"
    has_options = (folder / "cfg_args").is_file()
    options = read_cfg_args(folder / "cfg_args") if has_options else {}
    with reading(file):
        scene = replace(ply.read(file), source=Source(path, "3DGS model folder", (file,)))
    trainer = Trainer("inria" if has_options else "other", options)
    if has_options:
        scene = replace(
            scene, rules=INRIA_RULES, background=(float(bool(options.get("white_background"))),) * 3
        )
    if weights := deformable.locate(folder, iteration, options):
        scene, trainer = deformable.attach(scene, weights, trainer)
    data = data or find_dataset(options.get("source_path", ""), folder, trainer)
    data = data or (folder if locate_dataset(folder, trainer) else None)
    return replace(scene, cameras=read_dataset(data, trainer) if data else ())


def _locate(path: Path) -> tuple[Path, Path | None] | None:
    """The model folder that `path` is or lies in, and the iteration that it picks."""
    if (path / "point_cloud").is_dir() or (path / "cfg_args").is_file():
        return path, None
    if path.name in ("point_cloud", "cfg_args"):
        return path.parent, None
    step = path.parent if path.name in ("point_cloud.ply", "deform.pth", "deformation.pth") else path
    if _ITERATION.fullmatch(step.name) and step.parent.name in ("point_cloud", "deform"):
        return step.parents[1], step.parents[1] / "point_cloud" / step.name
    return None


def _latest_iteration(folder: Path) -> Path:
    steps = {
        int(match[1]): file.parent
        for file in folder.glob("point_cloud/iteration_*/point_cloud.ply")
        if (match := _ITERATION.fullmatch(file.parent.name))
    }
    if not steps:
        raise FileError(
            folder, "it has no point_cloud/iteration_N/point_cloud.ply: training saved no checkpoint"
        )
    return steps[max(steps)]
