"""The `cameras.json` that Inria's trainer writes. It has poses, but no photographs, splits or times."""

import re
from itertools import pairwise
from pathlib import Path

from ...files.config import read_json
from ...files.paths import listed_path
from .conventions import (
    NEU3D_FRAMES,
    TEST,
    TRAIN,
    Dataset,
    Trainer,
    centred_camera,
    listing,
    names_with_folders,
    natural_key,
    pose_from,
)

_RIG_FRAME = re.compile(r"cam\d+_(\d{4})")
_LAST_NUMBER = re.compile(r".*?(\d+)")


def locate(path: Path, trainer: Trainer) -> Path | None:
    return listing(path, "cameras.json")


def read(path: Path, trainer: Trainer) -> Dataset:
    entries = read_json(path)
    files = [listed_path(re.sub(r"(?i)\.(png|jpe?g)$", "", entry["img_name"])) for entry in entries]
    names = [file.name for file in files]
    if len(set(names)) < len(names):
        names = names_with_folders(files)
    # The test cameras come first, so the split lies where the names start again.
    restarts = (index for index, (a, b) in enumerate(pairwise(map(natural_key, names)), 1) if b < a)
    tests = next(restarts, 0) if trainer.options.get("eval") else 0
    is_rig = all(map(_RIG_FRAME.fullmatch, names))
    cameras = [
        centred_camera(
            pose_from(entry["rotation"], entry["position"]),
            (entry["fx"], entry["fy"]),
            (entry["width"], entry["height"]),
            name=name,
            time=time,
            splits=TEST if (name.startswith("cam00_") if is_rig else index < tests) else TRAIN,
        )
        for index, (entry, name, time) in enumerate(zip(entries, names, _times(names, trainer), strict=True))
    ]
    return Dataset(cameras)


def _times(names: list[str], trainer: Trainer) -> list[float] | list[None]:
    """The times that frame numbers imply. D-NeRF's names repeat between splits, and imply none."""
    numbers = [int(match[1]) for name in names if (match := _LAST_NUMBER.fullmatch(name))]
    if trainer.name not in ("deformable", "trase") or not 0 < len(set(names)) == len(numbers) == len(names):
        return [None] * len(names)
    if all(map(_RIG_FRAME.fullmatch, names)):
        end = trainer.options.get("end_frame", -1)
        return [number / (NEU3D_FRAMES if end == -1 else end) for number in numbers]
    first, last = min(numbers), max(numbers)
    return [(number - first) / max(last - first, 1) for number in numbers]
