"""The deformation in a model folder of 4DGaussians."""

from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...files.checkpoint import read_tensors
from ...files.faults import FileError
from ...scene import Motion, Scene
from ...scene.motion.hexplane import HexPlaneMotion, HexPlaneNetwork
from ..datasets import Trainer

# Each head, the option that switches it off, and that option's default.
_HEADS = {
    "pos_deform": ("no_dx", False),
    "scales_deform": ("no_ds", False),
    "rotations_deform": ("no_dr", False),
    "opacity_deform": ("no_do", True),
    "shs_deform": ("no_dshs", True),
}
_UNSUPPORTED = ("static_mlp", "empty_voxel", "grid_pe", "no_grid")


def locate(folder: Path, iteration: Path, trainer: Trainer) -> Path | None:
    file = iteration / "deformation.pth"
    if file.is_file() and "no_dx" not in trainer.options:
        raise FileError(
            folder / "cfg_args", "only it says which heads 4DGaussians trained: restore the run's own"
        )
    return file if file.is_file() or "kplanes_config" in trainer.options else None


def read(file: Path, scene: Scene, trainer: Trainer) -> tuple[Motion, Trainer]:
    options = trainer.options
    if unsupported := [name for name in _UNSUPPORTED if options.get(name)]:
        raise InputError(f"it was trained with {unsupported[0]}, which is not supported: export its frames")
    tensors = {name.removeprefix("deformation_net."): array for name, array in read_tensors(file).items()}
    heads = [head for head, (option, default) in _HEADS.items() if not options.get(option, default)]
    motion = HexPlaneMotion(HexPlaneNetwork(tensors, heads), bool(options.get("apply_rotation")))
    return motion, replace(trainer, name="4dgaussians")
