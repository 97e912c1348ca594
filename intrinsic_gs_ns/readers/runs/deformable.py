"""The deformation network in a model folder of Deformable-3DGS, TRASE or Intrinsic-GS."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...motion.deformable import DeformableMotion, DeformableNetwork
from ...scene import Scene
from ..datasets.conventions import Trainer, listed_path
from ..files.checkpoint import read_tensors
from ..files.faults import FileError, reading
from ..files.ply import columns, numbered


def locate(folder: Path, iteration: Path, options: Mapping[str, Any]) -> Path | None:
    """The network that was saved with this iteration's Gaussians."""
    scene_name = listed_path(options.get("source_path", "")).name
    copies = sorted(folder.glob("deform/deform_*.pth"))
    named = [file for file in copies if file.stem == f"deform_{scene_name}" or len(copies) == 1]
    wanted = folder / "deform" / iteration.name / "deform.pth"
    found = next((file for file in (wanted, *named) if file.is_file()), None)
    if found is None and ((folder / "deform").is_dir() or "is_6dof" in options):
        raise FileError(wanted, "it is missing, and without it the Gaussians of a 4D model match no moment")
    return found


def attach(scene: Scene, file: Path, trainer: Trainer) -> tuple[Scene, Trainer]:
    assert scene.source and scene.records is not None
    feature_count = sum(name.startswith("gaussian_feats_") for name in scene.records.dtype.names or ())
    with reading(file):
        network = DeformableNetwork(read_tensors(file), feature_count)
        names = numbered("gaussian_feats", feature_count)
        features = columns(scene.records, names) if network.reads_features else None
        motion = DeformableMotion(network, sheared=trainer.name == "inria", features=features)
        first = np.arange(1)
        motion.pose(scene.gaussians.take(first), first, 0.0, "cpu")  # layers that do not fit fail here
    is_trase = feature_count > 0 or "end_frame" in trainer.options
    source = replace(
        scene.source, format="TRASE" if is_trase else "Deformable-3DGS", files=(*scene.source.files, file)
    )
    trainer = replace(trainer, name="trase" if is_trase else "deformable")
    return replace(scene, motion=motion, source=source), trainer
