"""The output of gsplat's trainers: `cfg.yml`, or for 2DGS `cfg.json`, and in `ckpts` a file for each GPU."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...files.checkpoint import checkpoint_sections, read_tensors
from ...files.config import read_config, read_json
from ...files.faults import FileError, reading
from ...files.paths import latest
from ...formats import read_splat_file
from ...formats.quantisation import check_count, no_higher_sh, rgb_to_sh
from ...scene import SH_C0, Gaussians, RasterRules, Scene, Source, sigmoid
from ...scene.motion.network import linear
from ..datasets import Trainer, attach_dataset
from . import Request, unread_motion
from .gsplat_normalisation import read_in_run_frame

_CHECKPOINT = re.compile(r"ckpt_(\d+)(?:_rank(\d+))?\.pt")
_PARAMETERS = {"means", "quats", "scales", "opacities"}
_CONFIGS = ("cfg.yml", "cfg.json")
# How 4D trainers that build on this one name their parameters and modules.
_MOTION = ("deform", "hexplane", "velocit", "motion", "times")
# The SH basis functions that do not vanish at the zero vector, at which gsplat's exporter bakes colours.
_BASIS_AT_ZERO = {0: SH_C0, 6: -0.3153915652525201, 20: 0.3173566407456129}


def matches(path: Path) -> bool:
    if path.is_dir():
        return any(any(path.glob(pattern)) for pattern in ("cfg.yml", "ckpts/ckpt_*.pt", "ckpt_*.pt"))
    is_export = path.parent.name == "ply" and (path.parents[1] / "cfg.yml").is_file()
    return is_export or path.name in _CONFIGS or path.suffix.lower() in (".pt", ".pth")


def read(path: Path, request: Request) -> Scene:
    inner = path if path.is_dir() else path.parent
    folder = inner.parent if inner.name in ("ckpts", "ply") else inner
    options = read_config(folder / "cfg.yml") if (folder / "cfg.yml").is_file() else {}
    if not options and (folder / "cfg.json").is_file():
        options = read_json(folder / "cfg.json")
    adjustments = None
    if path.is_file() and path.name not in _CONFIGS and path.suffix.lower() not in (".pt", ".pth"):
        scene = read_splat_file(path)
        discs = scene.rules.discs
    else:
        files = _ranks(path, folder)
        gaussians = Gaussians.joined([_read_share(file, request) for file in files])
        check_count(len(gaussians))
        discs = "2dgs" in str(options.get("model_type")) if options else _has_untrained_third_scale(gaussians)
        scene = Scene(
            gaussians.as_discs() if discs else gaussians, source=Source(path, "gsplat checkpoint", files)
        )
        if "pose_adjust" in checkpoint_sections(files[0]):
            adjustments = read_tensors(files[0], "pose_adjust").get("embeds.weight")
    near, antialiased = float(options.get("near_plane", 0.01)), bool(options.get("antialiased"))
    # The trainer turns its scene by principal axes, whose signs say nothing of up.
    scene = replace(scene, rules=RasterRules(near, antialiased=antialiased, discs=discs), up_hint=None)
    read_dataset = partial(read_in_run_frame, means=scene.gaussians.means, adjustments=adjustments)
    trainer, recorded = Trainer("gsplat", options, folder), str(options.get("data_dir", ""))
    return attach_dataset(scene, trainer, request.data, recorded, read_dataset)


def _has_untrained_third_scale(gaussians: Gaussians) -> bool:
    """The 2DGS trainer stores three scales and fits two, so clones keep the third one's exact value."""
    first, second, third = (len(np.unique(column)) for column in gaussians.log_scales.T)
    return min(first, second) > 1000 and third < 0.8 * min(first, second)


def _ranks(path: Path, folder: Path) -> tuple[Path, ...]:
    """The files of one step. Each GPU saves only its own share of the Gaussians."""
    is_checkpoint = path.is_file() and path.name not in _CONFIGS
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


def _read_share(file: Path, request: Request) -> Gaussians:
    with reading(file):
        sections = checkpoint_sections(file)
        splats = read_tensors(file, "splats" if "splats" in sections else None)
        if "means3d" in splats:  # the name before gsplat 1.1
            splats["means"] = splats["means3d"]
        if not splats.keys() >= _PARAMETERS:
            raise InputError(
                "it is not a gsplat checkpoint: for another trainer, give its model folder or a PLY"
            )
        moving = sorted(name for name in {*sections, *splats} if name.startswith(_MOTION))
        if moving and not request.without_motion:
            raise unread_motion(file, f"its entry {moving[0]} is a motion of a kind that is not known")
        count = len(splats["means"])
        base = _baked_colours(splats, file) if "features" in splats else splats["sh0"].reshape(count, 3)
        rest = splats.get("shN", no_higher_sh(count))
        opacities = splats["opacities"].reshape(-1)
        return Gaussians(splats["means"], splats["quats"], splats["scales"], opacities, base, rest)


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
