"""The deformation network in a model folder of Deformable-3DGS, TRASE or Intrinsic-GS."""

from dataclasses import replace
from pathlib import Path

from ...files.checkpoint import read_tensors
from ...files.ply_elements import columns, numbered
from ...scene import Motion, Scene
from ...scene.motion.deformable import DeformableMotion, DeformableNetwork
from ..datasets.conventions import Trainer, listed_path


def locate(folder: Path, iteration: Path, trainer: Trainer) -> Path | None:
    """The network saved with this iteration's Gaussians. Intrinsic-GS names a copy after the scene."""
    scene_name = listed_path(trainer.options.get("source_path", "")).name
    copies = sorted(folder.glob("deform/deform_*.pth"))
    named = [file for file in copies if file.stem == f"deform_{scene_name}" or len(copies) == 1]
    wanted = folder / "deform" / iteration.name / "deform.pth"
    if not (folder / "deform").is_dir() and "is_6dof" not in trainer.options:
        return None
    return named[0] if named and not wanted.is_file() else wanted


def read(file: Path, scene: Scene, trainer: Trainer) -> tuple[Motion, Trainer]:
    assert scene.records is not None
    count = sum(name.startswith("gaussian_feats_") for name in scene.records.dtype.names or ())
    network = DeformableNetwork(read_tensors(file), count)
    features = columns(scene.records, numbered("gaussian_feats", count)) if network.reads_features else None
    motion = DeformableMotion(network, sheared=trainer.descends_from_inria, features=features)
    return motion, replace(trainer, name="trase" if count or "end_frame" in trainer.options else "deformable")
