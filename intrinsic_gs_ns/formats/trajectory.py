"""The trajectory file, for any other 4D trainer: an .npz of the arrays of `Gaussians`, some over time."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.archive import read_npz
from ..limits import MAX_FRAMES, check_limit
from ..scene import Gaussians, Scene, Source
from ..scene.motion.keyframes import FIELDS, KeyframeMotion
from .quantisation import check_count, no_higher_sh

_DIMENSIONS = dict.fromkeys(FIELDS, 2) | {"opacity_logits": 1, "sh_rest": 3}


def matches(path: Path) -> bool:
    return path.suffix.lower() == ".npz" and path.is_file()


def read(path: Path) -> Scene:
    arrays = read_npz(path, (*FIELDS, "times"))
    if missing := [name for name in FIELDS if name not in arrays and name != "sh_rest"]:
        raise InputError(f"it is not a trajectory file: it has no {', '.join(missing)}")
    return from_arrays(arrays, Source(path, "trajectory file", (path,)))


def from_arrays(arrays: Mapping[str, np.ndarray], source: Source) -> Scene:
    """An array with one more axis than `Gaussians` has changes over time. The first frame is canonical."""
    fields = {name: arrays[name].astype(np.float32, copy=False) for name in FIELDS if name in arrays}
    moving = {name: array for name, array in fields.items() if array.ndim == _DIMENSIONS[name] + 1}
    first = fields | {name: array[0] for name, array in moving.items()}
    check_count(len(first["means"]))
    first.setdefault("sh_rest", no_higher_sh(len(first["means"])))
    gaussians = Gaussians(**first, sheared=False)
    lengths = {len(array) for array in moving.values()} or {1}
    if len(lengths) > 1:
        raise InputError(f"its arrays disagree on the number of frames: {sorted(lengths)}")
    count = lengths.pop()
    check_limit(count, MAX_FRAMES, "frames")
    if count == 1:
        return Scene(gaussians, source=source)
    times = arrays.get("times", np.linspace(0, 1, count)).astype(np.float64)
    if times.shape != (count,) or not (np.all(np.diff(times) > 0) and times[0] >= 0 and times[-1] <= 1):
        raise InputError(f"its times must be {count} rising numbers from 0 to 1")
    motion = KeyframeMotion(times, lambda index: {name: array[index] for name, array in moving.items()})
    return Scene(gaussians, motion=motion, source=source)
