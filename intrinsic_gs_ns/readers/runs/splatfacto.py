"""A splatfacto run of nerfstudio, from its config.yml, its folder or a checkpoint."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...files.checkpoint import read_tensors
from ...files.config import read_config
from ...files.faults import FileError, reading
from ...formats.quantisation import check_count, rgb_to_sh, sigmoid
from ...scene import Gaussians, RasterRules, Scene, Source
from ..datasets import Trainer, attach_dataset
from ..datasets.finding import places
from .nerfstudio_normalisation import Corrections, read_in_run_frame, saved_transform
from .steps import latest

MODELS = "nerfstudio_models"
_CHECKPOINT = re.compile(r"step-(\d+)\.ckpt")
_PREFIX = re.compile(r"(module\.)?_model\.(module\.)?(gauss_params\.)?")
_PARAMETERS = ("means", "quats", "scales", "opacities", "features_dc", "features_rest")


def matches(path: Path) -> bool:
    if path.is_dir():
        return path.name == MODELS or (path / MODELS).is_dir() or (path / "config.yml").is_file()
    return path.suffix.lower() in (".yml", ".yaml", ".ckpt")


def read(path: Path, data: Path | None) -> Scene:
    config_file = _config_file(path)
    config = read_config(config_file) if config_file.is_file() else {}
    with reading(config_file):
        if config and "pipeline" not in config:
            raise InputError("it is not the config.yml of a nerfstudio run: it has no pipeline")
        model, manager = (config.get("pipeline", {}).get(part, {}) for part in ("model", "datamanager"))
        checkpoint = (
            path if path.suffix.lower() == ".ckpt" else _latest_checkpoint(config_file.parent, config)
        )
        folder = run_folder(checkpoint)
        trainer = Trainer("nerfstudio", dict(manager.get("dataparser", {})), folder)
        recorded = str(manager.get("data") or trainer.options.get("data") or "")
        rules = RasterRules(antialiased=model.get("rasterize_mode") == "antialiased")
        grey = 1.0 if model.get("background_color") == "white" else 0.0
        mode = model.get("camera_optimizer", {}).get("mode")
    with reading(checkpoint):
        tensors = {
            _PREFIX.sub("", name): array for name, array in read_tensors(checkpoint, "pipeline").items()
        }
        gaussians = _gaussians(tensors, config.get("method_name", "its method"))
    moves = any(name.startswith("deform") for name in tensors)
    scene = Scene(
        gaussians,
        rules=rules,
        background=(grey, grey, grey),
        dataset_to_scene=saved_transform(folder),
        source=Source(path, "splatfacto", (checkpoint,)),
        notes=("The run's own deformation is not known: only its canonical Gaussians are read.",)
        if moves
        else (),
    )
    adjustments = tensors.get("camera_optimizer.pose_adjustment")
    corrections = None if adjustments is None else Corrections(adjustments, mode == "SE3")
    return attach_dataset(scene, trainer, data, recorded, partial(read_in_run_frame, corrections=corrections))


def run_folder(path: Path) -> Path:
    """The folder of the run that a checkpoint or a folder belongs to."""
    folder = path if path.is_dir() else path.parent
    return folder.parent if folder.name == MODELS else folder


def _config_file(path: Path) -> Path:
    if path.suffix.lower() in (".yml", ".yaml") and path.is_file():
        return path
    return run_folder(path) / "config.yml"


def _latest_checkpoint(folder: Path, config: dict[str, Any]) -> Path:
    """Beside the config or, where only that was copied, in the folder that it names."""
    parts = [
        str(config.get(key, "")) for key in ("output_dir", "experiment_name", "method_name", "timestamp")
    ]
    # Shorter ends of that path could be another experiment's run.
    named = [run for run in places("/".join(parts), folder) if run.parts[-3:] == tuple(parts[1:])]
    for place in (folder / MODELS, folder, *(run / MODELS for run in named)):
        if checkpoint := latest(place.glob("*.ckpt"), _CHECKPOINT):
            return checkpoint
    raise FileError(folder / MODELS, "there is no checkpoint step-N.ckpt: training has not saved one yet")


def _gaussians(tensors: dict[str, np.ndarray], method: str) -> Gaussians:
    if missing := [name for name in _PARAMETERS if name not in tensors]:
        raise InputError(f"it is not a splatfacto checkpoint: {method} saved no {', '.join(missing)}")
    means, quats, scales, opacities, base, rest = (tensors[name] for name in _PARAMETERS)
    check_count(len(means))
    # At degree 0, splatfacto keeps the logits of colours in place of SH.
    sh_dc = base if rest.shape[1] else rgb_to_sh(sigmoid(base))
    return Gaussians(means, quats, scales, opacities.reshape(-1), sh_dc.reshape(len(means), -1), rest)
