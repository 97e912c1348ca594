"""The output of gsplat's `simple_trainer.py`: `cfg.yml`, and in `ckpts` a checkpoint for each GPU."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...files.checkpoint import checkpoint_sections, read_tensors
from ...files.config import read_config
from ...files.faults import FileError, reading
from ...formats import read_splat_file
from ...formats.quantisation import check_count, no_higher_sh, rgb_to_sh, sigmoid
from ...scene import SH_C0, Gaussians, RasterRules, Scene, Source
from ...scene.motion.network import linear
from ..datasets import Trainer, attach_dataset
from .gsplat_normalisation import read_in_run_frame
from .steps import latest

_CHECKPOINT = re.compile(r"ckpt_(\d+)(?:_rank(\d+))?\.pt")
_PARAMETERS = {"means", "quats", "scales", "opacities"}
# The SH basis functions that do not vanish at the zero vector, at which gsplat's exporter bakes colours.
_BASIS_AT_ZERO = {0: SH_C0, 6: -0.3153915652525201, 20: 0.3173566407456129}


def matches(path: Path) -> bool:
    if path.is_dir():
        return (
            (path / "cfg.yml").is_file() or any(path.glob("ckpts/ckpt_*.pt")) or any(path.glob("ckpt_*.pt"))
        )
    is_export = path.parent.name == "ply" and (path.parents[1] / "cfg.yml").is_file()
    return is_export or path.name == "cfg.yml" or path.suffix.lower() in (".pt", ".pth")


def read(path: Path, data: Path | None) -> Scene:
    inner = path if path.is_dir() else path.parent
    folder = inner.parent if inner.name in ("ckpts", "ply") else inner
    options = read_config(folder / "cfg.yml") if (folder / "cfg.yml").is_file() else {}
    adjustments = None
    if path.is_file() and path.suffix.lower() not in (".pt", ".pth", ".yml"):
        scene = read_splat_file(path)
    else:
        files = _ranks(path, folder)
        scene = Scene(_join(files), source=Source(path, "gsplat checkpoint", files))
        if "pose_adjust" in checkpoint_sections(files[0]):
            adjustments = read_tensors(files[0], "pose_adjust").get("embeds.weight")
    rules = RasterRules(
        near=float(options.get("near_plane", 0.01)), antialiased=bool(options.get("antialiased"))
    )
    read_dataset = partial(read_in_run_frame, means=scene.gaussians.means, adjustments=adjustments)
    trainer, recorded = Trainer("gsplat", options, folder), str(options.get("data_dir", ""))
    return attach_dataset(replace(scene, rules=rules), trainer, data, recorded, read_dataset)


def _ranks(path: Path, folder: Path) -> tuple[Path, ...]:
    """The files of one step. Each GPU saves only its own share of the Gaussians."""
    is_checkpoint = path.is_file() and path.suffix.lower() != ".yml"
    chosen = (
        path if is_checkpoint else latest([*folder.glob("ckpts/*.pt"), *folder.glob("*.pt")], _CHECKPOINT)
    )
    if chosen is None:
        raise FileError(
            folder / "ckpts", "there is no checkpoint ckpt_N_rankR.pt: training has not saved one"
        )
    match = _CHECKPOINT.fullmatch(chosen.name)
    if not match or match[2] is None:
        return (chosen,)
    # Each rank also leaves statistics, which show that a last rank is missing.
    count = max(
        len(list(chosen.parent.glob(f"ckpt_{match[1]}_rank*.pt"))),
        len(list(folder.glob(f"stats/train_step{int(match[1]):04d}_rank*.json"))),
    )
    files = tuple(chosen.with_name(f"ckpt_{match[1]}_rank{rank}.pt") for rank in range(count))
    if missing := [file for file in files if not file.is_file()]:
        raise FileError(missing[0], "it is missing, and it holds one GPU's share of the Gaussians")
    return files


def _join(files: tuple[Path, ...]) -> Gaussians:
    shares = [_read_share(file) for file in files]
    joined = [
        arrays[0] if len(arrays) == 1 else np.concatenate(arrays) for arrays in zip(*shares, strict=True)
    ]
    check_count(len(joined[0]))
    return Gaussians(*joined)  # type: ignore[arg-type]


def _read_share(file: Path) -> tuple[np.ndarray, ...]:
    with reading(file):
        splats = read_tensors(file, "splats" if "splats" in checkpoint_sections(file) else None)
        if "means3d" in splats:  # the name before gsplat 1.1
            splats["means"] = splats["means3d"]
        if not splats.keys() >= _PARAMETERS:
            raise InputError(
                "it is not a gsplat checkpoint: for another trainer, give its model folder or a PLY"
            )
        count = len(splats["means"])
        base = _baked_colours(splats, file) if "features" in splats else splats["sh0"].reshape(count, 3)
        rest = splats.get("shN", no_higher_sh(count))
        return splats["means"], splats["quats"], splats["scales"], splats["opacities"].reshape(-1), base, rest


def _baked_colours(splats: dict[str, np.ndarray], file: Path) -> np.ndarray:
    """With `app_opt`, a network gives the colours. As in gsplat's exporter, it gets no image or view."""
    head, features = read_tensors(file, "app_module"), splats["features"]
    _, on_features, on_basis = np.split(
        head["color_head.0.weight"], np.cumsum([head["embeds.weight"].shape[1], features.shape[1]]), axis=1
    )
    basis = np.array([_BASIS_AT_ZERO.get(index, 0) for index in range(on_basis.shape[1])], np.float32)
    hidden = features @ on_features.T + (on_basis @ basis + head["color_head.0.bias"])
    for layer in range(1, sum(name.startswith("color_head.") for name in head) // 2):
        hidden = linear(np.maximum(hidden, 0), head, f"color_head.{2 * layer}")
    return rgb_to_sh(sigmoid(hidden + splats["colors"]))
