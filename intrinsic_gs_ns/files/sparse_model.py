"""COLMAP's sparse models, binary or text."""

import os
import re
import struct
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..errors import InputError
from ..limits import MAX_FRAMES, check_limit
from ..scene.rotations import quats_to_matrices, unit
from .faults import check_holds, reading

# In the order of their ids, each with its parameters. OpenCV's names stand for the distortion terms.
MODELS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "FOV": None,
    "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
    "RADIAL_FISHEYE": "f cx cy k1 k2",
}
_POINT = struct.Struct("<8x3d11xQ")
_LONGEST_NAME = 4096
# A line of observations, each an x, a y and a point's id. In a view's line, the tenth word is a name.
_OBSERVATION = r"(?:[-+.\deE]+\s+[-+.\deE]+\s+-?\d+(?:\s+|$))"
_OBSERVATIONS = re.compile(rf"{_OBSERVATION}{{4}}|{_OBSERVATION}+$")


class Lens(NamedTuple):
    model: str
    size: tuple[int, int]
    parameters: dict[str, float]


class View(NamedTuple):
    id: int
    quat_wxyz: tuple[float, ...]
    translation: tuple[float, ...]
    lens: int
    name: str

    def pose(self) -> np.ndarray:
        """(4, 4) world to camera."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = quats_to_matrices(unit(np.array([self.quat_wxyz])))[0], self.translation
        return pose


def model_file(folder: Path, stem: str) -> Path:
    """The binary file, or else the text file."""
    binary = folder / f"{stem}.bin"
    return binary if binary.is_file() else folder / f"{stem}.txt"


def read_lenses(path: Path) -> dict[int, Lens]:
    lenses = {}
    with reading(path), path.open("rb") as file:
        if path.suffix == ".txt":
            for number, model, width, height, *values in filter(None, map(str.split, _lines(path))):
                parameters = dict(zip(_parameter_names(model), map(float, values), strict=True))
                lenses[int(number)] = Lens(model, (int(width), int(height)), parameters)
            return lenses
        for _ in range(_count(file)):
            identity, kind, *size = _unpack(file, "<IIQQ")
            model = list(MODELS)[kind] if kind < len(MODELS) else f"number {kind}"
            names = _parameter_names(model)
            lenses[identity] = Lens(
                model, tuple(size), dict(zip(names, _unpack(file, f"<{len(names)}d"), strict=True))
            )
        return lenses


def read_views(path: Path) -> list[View]:
    """In the file's order. The observed points, which are most of it, are skipped."""
    views = []
    with reading(path), path.open("rb") as file:
        if path.suffix == ".txt":
            # Each view's line is followed by its observations, unless an editor has dropped the empty ones.
            for line in filterfalse(_OBSERVATIONS.match, filter(None, _lines(path))):
                number, *pose, lens, name = line.split(maxsplit=9)
                values = tuple(map(float, pose))
                views.append(View(int(number), values[:4], values[4:], int(lens), name))
            return views
        for _ in range(_count(file)):
            record, start = _unpack(file, "<I7dI"), file.tell()
            label = file.read(_LONGEST_NAME).partition(b"\0")[0]
            name = label.decode(errors="surrogateescape")
            views.append(View(record[0], record[1:5], record[5:8], record[8], name))
            file.seek(start + len(label) + 1)
            file.seek(24 * _unpack(file, "<Q")[0], os.SEEK_CUR)
        check_holds(path.stat().st_size, file.tell())
        return views


def read_points(path: Path) -> np.ndarray:
    """(N, 3) float64."""
    with reading(path):
        if path.suffix == ".txt":
            return np.array([line.split(maxsplit=4)[1:4] for line in _lines(path) if line], np.float64)
        content, offset, points = path.read_bytes(), 8, []
        for _ in range(struct.unpack_from("<Q", content)[0]):
            x, y, z, track = _POINT.unpack_from(content, offset)
            points.append((x, y, z))
            offset += _POINT.size + 8 * track
        return np.array(points)


def _parameter_names(model: str) -> list[str]:
    if not (names := MODELS.get(model)):
        raise InputError(f"its camera model {model} is not supported: run COLMAP's image_undistorter first")
    return names.split()


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        yield from (line.strip() for line in file if not line.startswith("#"))


def _count(file: BinaryIO) -> int:
    (count,) = _unpack(file, "<Q")
    check_limit(count, MAX_FRAMES, "cameras")
    return count


def _unpack(file: BinaryIO, layout: str) -> tuple:
    content = file.read(struct.calcsize(layout))
    if len(content) < struct.calcsize(layout):
        raise InputError("it is truncated")
    return struct.unpack(layout, content)
