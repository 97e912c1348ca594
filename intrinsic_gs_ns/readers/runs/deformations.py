"""The deformation networks that model folders hold."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...files.checkpoint import read_tensors
from ...files.faults import FileError, reading
from ...files.paths import listed_path
from ...files.ply_elements import columns, numbered
from ...scene import Motion, Scene
from ...scene.motion.deformable import DeformableMotion, DeformableNetwork
from ...scene.motion.hexplane import HexPlaneMotion, HexPlaneNetwork
from ..datasets import Trainer
from . import unread_motion

HEXPLANE_WEIGHTS, MLP_WEIGHTS = "deformation.pth", "deform.pth"
# Each head of 4DGaussians, the option that switches it off, and that option's default.
_HEADS = {
    "pos_deform": ("no_dx", False),
    "scales_deform": ("no_ds", False),
    "rotations_deform": ("no_dr", False),
    "opacity_deform": ("no_do", True),
    "shs_deform": ("no_dshs", True),
}
_UNSUPPORTED = ("static_mlp", "empty_voxel", "grid_pe", "no_grid")


def locate_weights(folder: Path, iteration: Path, trainer: Trainer) -> Path | None:
    """Where the network of this iteration's Gaussians should be, if the model has one."""
    if (iteration / HEXPLANE_WEIGHTS).is_file() or "kplanes_config" in trainer.options:
        return iteration / HEXPLANE_WEIGHTS
    if (iteration / MLP_WEIGHTS).is_file():
        return iteration / MLP_WEIGHTS
    if not (folder / "deform").is_dir() and "is_6dof" not in trainer.options:
        return next((file for place in (iteration, folder) for file in place.glob("deform*.pt*")), None)
    # Intrinsic-GS names a copy after the scene.
    scene_name = listed_path(trainer.options.get("source_path", "")).name
    copies = sorted(folder.glob("deform/deform_*.pth"))
    named = [file for file in copies if file.stem == f"deform_{scene_name}" or len(copies) == 1]
    wanted = folder / "deform" / iteration.name / MLP_WEIGHTS
    return named[0] if named and not wanted.is_file() else wanted


def deformed(scene: Scene, weights: Path, trainer: Trainer) -> tuple[Scene, Trainer]:
    """The scene with its motion, and the trainer that the network shows this to be."""
    try:
        with reading(weights):
            if not weights.is_file():
                raise InputError("it is missing")
            read = _read_hexplane if weights.name == HEXPLANE_WEIGHTS else _read_mlp
            motion, trainer = read(weights, scene, trainer)
            scene = replace(scene, motion=motion)
            # Layers that do not fit together fail here, and not halfway through a run.
            rows = np.arange(min(len(scene.gaussians), 64))
            if scene.gaussians.take(rows).usable.any() and not scene.at(rows=rows).usable.any():
                raise InputError("its network gives values that are not finite: training has diverged")
    except FileError as error:
        raise unread_motion(error.path, error.cause) from error
    return scene, trainer


def _read_hexplane(file: Path, scene: Scene, trainer: Trainer) -> tuple[Motion, Trainer]:
    """4DGaussians."""
    options = trainer.options
    if "no_dx" not in options:
        raise FileError(
            (trainer.folder or file.parent) / "cfg_args",
            "only it says which heads 4DGaussians trained: restore the run's own",
        )
    if unsupported := [name for name in _UNSUPPORTED if options.get(name)]:
        raise InputError(f"it was trained with {unsupported[0]}, which is not supported: export its frames")
    tensors = {name.removeprefix("deformation_net."): array for name, array in read_tensors(file).items()}
    heads = [head for head, (option, default) in _HEADS.items() if not options.get(option, default)]
    motion = HexPlaneMotion(HexPlaneNetwork(tensors, heads), bool(options.get("apply_rotation")))
    return motion, replace(trainer, name="4dgaussians")


def _read_mlp(file: Path, scene: Scene, trainer: Trainer) -> tuple[Motion, Trainer]:
    """Deformable-3DGS, TRASE or Intrinsic-GS."""
    assert scene.records is not None
    if "linear.0.weight" not in (tensors := read_tensors(file)):
        raise InputError("it is not a network of Deformable-3DGS, TRASE or 4DGaussians")
    count = sum(name.startswith("gaussian_feats_") for name in scene.records.dtype.names or ())
    network = DeformableNetwork(tensors, count)
    features = columns(scene.records, numbered("gaussian_feats", count)) if network.reads_features else None
    motion = DeformableMotion(network, sheared=trainer.descends_from_inria, features=features)
    return motion, replace(trainer, name="trase" if count or "end_frame" in trainer.options else "deformable")
