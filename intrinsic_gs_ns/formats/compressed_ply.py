"""PlayCanvas's compressed PLY: four packed words a Gaussian, relative to the bounds of its chunk."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.ply_elements import columns, read_elements
from ..scene import Gaussians, Scene, Source
from . import ply
from .quantisation import BYTE_LOGITS, check_count, no_higher_sh, restore_quats, rgb_to_sh

_CHUNK = 256
# Bytes stand for the middles of 256 steps from -4 to 4, and the first and the last for the ends.
_SH_VALUES = (np.r_[0, np.arange(1.5, 255), 256] / 32 - 4).astype(np.float32)


def matches(path: Path) -> bool:
    return ply.has_property(path, "packed_position")


def read(path: Path) -> Scene:
    elements = read_elements(path)
    chunks, packed = elements["chunk"], elements["vertex"]
    count = len(packed)
    check_count(count)
    if len(chunks) * _CHUNK < count:
        raise InputError(f"its {len(chunks):,} chunks are too few for {count:,} Gaussians")

    def within_chunks(fractions: np.ndarray, names: list[str]) -> np.ndarray:
        low, high = (columns(chunks, [f"{end}_{name}" for name in names]) for end in ("min", "max"))
        fractions *= np.repeat(high - low, _CHUNK, axis=0)[:count]
        fractions += np.repeat(low, _CHUNK, axis=0)[:count]
        return fractions

    rotation, colour = packed["packed_rotation"], packed["packed_color"]
    colours = _fractions(colour >> 8, (8, 8, 8))
    if "min_r" in (chunks.dtype.names or ()):
        colours = within_chunks(colours, ["r", "g", "b"])
    gaussians = Gaussians(
        means=within_chunks(_fractions(packed["packed_position"], (11, 10, 11)), ["x", "y", "z"]),
        quats_wxyz=restore_quats((_fractions(rotation, (10, 10, 10)) - 0.5) * 2**0.5, rotation >> 30),
        log_scales=within_chunks(
            _fractions(packed["packed_scale"], (11, 10, 11)), ["scale_x", "scale_y", "scale_z"]
        ),
        opacity_logits=BYTE_LOGITS.take(colour & 255),
        sh_dc=rgb_to_sh(colours),
        sh_rest=_higher_sh(elements["sh"]) if "sh" in elements else no_higher_sh(count),
    )
    return Scene(gaussians, source=Source(path, "compressed PLY", (path,)))


def _fractions(words: np.ndarray, widths: tuple[int, int, int]) -> np.ndarray:
    """(N, 3) in [0, 1], from bit fields that are listed from the highest."""
    words, fractions = np.ascontiguousarray(words), np.empty((len(words), 3), np.float32)
    for axis, width in enumerate(widths):
        largest = (1 << width) - 1
        field = (words >> sum(widths[axis + 1 :])) & largest
        fractions[:, axis] = field.astype(np.float32) / np.float32(largest)
    return fractions


def _higher_sh(rows: np.ndarray) -> np.ndarray:
    names = ply.higher_sh_names(rows)
    codes = rows[names].astype([(name, "u1") for name in names], copy=False).view(np.uint8)
    return _SH_VALUES[codes].reshape(len(rows), 3, -1).transpose(0, 2, 1)
