"""Model folders of Inria's trainer and its descendants: `point_cloud/iteration_N/point_cloud.ply`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from ...files.faults import FileError, reading
from ...files.text import read_cfg_args
from ...formats import read_splat_file, spacetime
from ...scene import INRIA_RULES, Motion, Scene, Source
from ..datasets import Trainer, attach_dataset
from . import deformable, hexplane
from .steps import latest


class Deformation(Protocol):
    def locate(self, folder: Path, iteration: Path, trainer: Trainer) -> Path | None:
        """Where the weights should be, if the model has this kind of deformation."""

    def read(self, file: Path, scene: Scene, trainer: Trainer) -> tuple[Motion, Trainer]:
        """The motion, and the trainer that it shows this to be."""


DEFORMATIONS: tuple[Deformation, ...] = (hexplane, deformable)
_ITERATION = re.compile(r"iteration_(\d+)")
_FORMATS = {
    "deformable": "Deformable-3DGS",
    "trase": "TRASE",
    "4dgaussians": "4DGaussians",
    "spacetime": spacetime.FORMAT,
}


def matches(path: Path) -> bool:
    return _locate(path) is not None


def read(path: Path, data: Path | None) -> Scene:
    folder, iteration = _locate(path) or (path, None)
    saved = (file.parent for file in folder.glob("point_cloud/*/point_cloud.ply"))
    if not (iteration := iteration or latest(saved, _ITERATION)):
        raise FileError(
            folder, "it has no point_cloud/iteration_N/point_cloud.ply: training saved no checkpoint"
        )
    files = [iteration / "point_cloud.ply"]
    scene, trainer = read_splat_file(files[0]), Trainer(folder=folder)
    if (folder / "cfg_args").is_file():
        trainer = Trainer("inria", read_cfg_args(folder / "cfg_args"), folder)
        grey = 1.0 if trainer.options.get("white_background") else 0.0
        scene = replace(scene, rules=INRIA_RULES, background=(grey, grey, grey))
    if scene.motion:
        trainer = replace(trainer, name="spacetime")
    for deformation in DEFORMATIONS:
        if not scene.motion and (weights := deformation.locate(folder, iteration, trainer)):
            files.append(weights)
            scene, trainer = _deformed(scene, deformation, weights, trainer)
    scene = replace(scene, source=Source(path, _FORMATS.get(trainer.name, "3DGS model folder"), tuple(files)))
    return attach_dataset(scene, trainer, data, trainer.options.get("source_path", ""))


def note_if_canonical(scene: Scene, path: Path) -> Scene:
    """A lone PLY may be a 4D model's canonical Gaussians, or a posed frame. Only the user knows which."""
    is_beside = path.parent.parent.name == "point_cloud" and (
        path.with_name("deformation.pth").is_file() or (path.parents[2] / "deform").is_dir()
    )
    has_features = scene.records is not None and "gaussian_feats_0" in (scene.records.dtype.names or ())
    if not is_beside and not has_features:
        return scene
    note = "This PLY comes from a 4D model, and is read without motion. For that, give the model's folder."
    return replace(scene, notes=(*scene.notes, note))


def _deformed(
    scene: Scene, deformation: Deformation, weights: Path, trainer: Trainer
) -> tuple[Scene, Trainer]:
    if not weights.is_file():
        raise FileError(weights, "it is missing, and without it the Gaussians of a 4D model match no moment")
    with reading(weights):
        motion, trainer = deformation.read(weights, scene, trainer)
        scene = replace(scene, motion=motion)
        # Layers that do not fit together fail here, and not halfway through a run.
        rows = np.arange(min(len(scene.gaussians), 64))
        if scene.gaussians.take(rows).usable.any() and not scene.at(rows=rows).usable.any():
            raise FileError(weights, "its network gives values that are not finite: training has diverged")
    return scene, trainer


def _locate(path: Path) -> tuple[Path, Path | None] | None:
    """The model folder that `path` is or lies in, and the iteration that it picks."""
    if (path / "point_cloud").is_dir() or (path / "cfg_args").is_file():
        return path, None
    if path.name == "cfg_args" or (path.name == "point_cloud" and any(path.glob("iteration_*"))):
        return path.parent, None
    step = path.parent if path.name in ("point_cloud.ply", "deform.pth", "deformation.pth") else path
    if _ITERATION.fullmatch(step.name) and step.parent.name in ("point_cloud", "deform"):
        return step.parents[1], step.parents[1] / "point_cloud" / step.name
    return None
