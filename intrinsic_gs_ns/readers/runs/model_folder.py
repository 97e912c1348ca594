"""Model folders of Inria's trainer and its descendants: `point_cloud/iteration_N/point_cloud.ply`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...files.config import read_cfg_args
from ...files.faults import FileError
from ...files.paths import latest
from ...files.ply_elements import read_header
from ...formats import ply, read_splat_file, spacetime_ply
from ...formats.comments import POSED
from ...scene import INRIA_RULES, Scene, Source
from ..datasets import Trainer, attach_dataset
from . import Request, unread_motion
from .deformations import HEXPLANE_WEIGHTS, MLP_WEIGHTS, deformed, locate_weights

_ITERATION = re.compile(r"iteration_(\d+)")
_GAUSSIANS = "point_cloud.ply"
_FORMATS = {
    "deformable": "Deformable-3DGS",
    "trase": "TRASE",
    "4dgaussians": "4DGaussians",
    "spacetime": spacetime_ply.FORMAT,
}
# Only 4D trainers write these: TRASE's features, and the times, spans and velocities of others.
_4D_PROPERTIES = ("gaussian_feats_0", "scale_t", "t_scale", "rot_r_0", "motion_0")


class _Place(NamedTuple):
    folder: Path
    file: Path | None
    """The PLY that the path picks, if it picks one."""


def matches(path: Path) -> bool:
    return _locate(path) is not None


def read(path: Path, request: Request) -> Scene:
    folder, picked = _locate(path) or _Place(path, None)
    saved = (file.parent for file in folder.glob(f"point_cloud/*/{_GAUSSIANS}"))
    file = picked or (latest(saved, _ITERATION) or folder) / _GAUSSIANS
    if not picked and not file.is_file():
        raise FileError(
            folder, f"it has no point_cloud/iteration_N/{_GAUSSIANS}: training saved no checkpoint"
        )
    scene, trainer, files = read_splat_file(file), Trainer(folder=folder), [file]
    if (folder / "cfg_args").is_file():
        trainer = Trainer("inria", read_cfg_args(folder / "cfg_args"), folder)
        scene = _under_options(scene, trainer)
    if scene.motion:
        trainer = replace(trainer, name="spacetime")
    elif not request.without_motion and (weights := locate_weights(folder, file.parent, trainer)):
        files.append(weights)
        scene, trainer = deformed(scene, weights, trainer)
    refuse_canonical(scene, file, request)
    scene = replace(scene, source=Source(path, _FORMATS.get(trainer.name, "3DGS model folder"), tuple(files)))
    return attach_dataset(scene, trainer, request.data, trainer.options.get("source_path", ""))


def refuse_canonical(scene: Scene, file: Path, request: Request) -> None:
    """Some properties show that a PLY is a 4D model's, though no motion lies beside it."""
    if scene.motion or scene.records is None or request.without_motion or POSED in scene.comments:
        return
    if found := [name for name in _4D_PROPERTIES if name in (scene.records.dtype.names or ())]:
        cause = f"its property {found[0]} shows a 4D model, and no motion that can be read lies beside it"
        raise unread_motion(file, cause)


def _under_options(scene: Scene, trainer: Trainer) -> Scene:
    """Inria's rules, with what the PLY says of itself. `kernel_size` is Mip-Splatting's."""
    options, own = trainer.options, scene.rules
    antialiased = own.antialiased or bool(options.get("antialiasing"))
    blur = float(options.get("kernel_size", own.blur)) if antialiased else own.blur
    rules = replace(INRIA_RULES, antialiased=antialiased, blur=blur, discs=own.discs)
    grey = 1.0 if options.get("white_background") else 0.0
    return replace(scene, rules=rules, background=(grey, grey, grey))


def _locate(path: Path) -> _Place | None:
    """The model folder that `path` is or lies in."""
    if (path / "point_cloud").is_dir() or (path / "cfg_args").is_file():
        return _Place(path, None)
    if path.name == "cfg_args" or (path.name == "point_cloud" and any(path.glob("iteration_*"))):
        return _Place(path.parent, None)
    step = path.parent if path.name in (_GAUSSIANS, MLP_WEIGHTS, HEXPLANE_WEIGHTS) else path
    if _is_step(step):
        return _Place(step.parents[1], step.parents[1] / "point_cloud" / step.name / _GAUSSIANS)
    # Any other PLY takes the motion beside it, unless it is posed already or comes from a static warm-up.
    if not ply.matches(path) or path.parent.name.startswith("coarse_") or POSED in read_header(path).comments:
        return None
    if _is_step(path.parent):
        is_4d = locate_weights(path.parents[2], path.parent, Trainer()) is not None
        return _Place(path.parents[2], path) if is_4d else None
    is_4d = any(path.with_name(name).is_file() for name in (MLP_WEIGHTS, HEXPLANE_WEIGHTS))
    return _Place(path.parent, path) if is_4d else None


def _is_step(folder: Path) -> bool:
    return bool(_ITERATION.fullmatch(folder.name)) and folder.parent.name in ("point_cloud", "deform")
