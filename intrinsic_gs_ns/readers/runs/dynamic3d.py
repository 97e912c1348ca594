"""The `params.npz` of Dynamic3DGaussians."""

from dataclasses import replace
from pathlib import Path

from ...files.archive import npz_names, read_npz
from ...formats.comments import USUAL_UP
from ...formats.quantisation import rgb_to_sh
from ...formats.trajectory import from_arrays
from ...scene import INRIA_RULES, Scene, Source
from ..datasets import Trainer, attach_dataset
from . import Request

_NAMES = {
    "means": "means3D",
    "quats_wxyz": "unnorm_rotations",
    "log_scales": "log_scales",
    "opacity_logits": "logit_opacities",
    "sh_dc": "rgb_colors",
}


def matches(path: Path) -> bool:
    return path.suffix.lower() == ".npz" and path.is_file() and "means3D" in npz_names(path)


def read(path: Path, request: Request) -> Scene:
    stored = read_npz(path, _NAMES.values())
    arrays = {field: stored.pop(name) for field, name in _NAMES.items()}
    arrays["opacity_logits"], arrays["sh_dc"] = arrays["opacity_logits"][..., 0], rgb_to_sh(arrays["sh_dc"])
    scene = from_arrays(arrays, Source(path, "Dynamic3DGaussians", (path,)))
    frames = len(arrays["means"]) if scene.motion else 1
    trainer = Trainer("dynamic3d", {"frames": frames}, path.parent)
    # The trainer reads data/SEQUENCE and writes output/EXPERIMENT/SEQUENCE.
    scene = replace(scene, rules=replace(INRIA_RULES, centred=False), up_hint=USUAL_UP)
    return attach_dataset(
        scene, trainer, request.data, f"data/{path.parent.name}" if path.name == "params.npz" else ""
    )
