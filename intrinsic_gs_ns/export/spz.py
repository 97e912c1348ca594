"""Writes SPZ, in version 3: more viewers open it than version 4."""

import gzip
import math
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..readers.splats.spz import AXIS_SIGNS, COLOUR_SCALE, HEADER, MAGIC, sh_signs
from ..scene import Gaussians
from ..scene.rotations import unit
from .quantising import drawable, to_bytes

_VERSION = 3
_LARGEST_INTEGER = 2**23 - 1
_MOST_FRACTIONAL_BITS = 20
# The most that a position may move, as a share of the typical Gaussian's length.
_TOLERANCE = 0.5
_SCALE_RANGE = (math.exp(-10), math.exp(255 / 16 - 10))
_OTHER_THREE = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])


def write_spz(path: Path, gaussians: Gaussians, *, antialiased: bool = False) -> None:
    """Rows keep their order. Unusable ones are left out."""
    gaussians = drawable(gaussians)
    count, coefficients = gaussians.sh_rest.shape[:2]
    bits = _fractional_bits(gaussians)
    positions = np.rint(gaussians.means * (AXIS_SIGNS * np.float32(2.0**bits))).astype("<i4")
    sh = gaussians.sh_rest * (128 * sh_signs(AXIS_SIGNS)[:coefficients, None])
    parts = [
        np.ascontiguousarray(positions.view(np.uint8).reshape(-1, 4)[:, :3]),
        to_bytes(gaussians.opacities * 255),
        to_bytes(gaussians.sh_dc * (COLOUR_SCALE * 255) + 127.5),
        to_bytes((gaussians.log_scales + 10) * 16),
        _smallest_three(unit(gaussians.quats_wxyz)[:, [1, 2, 3, 0]] * np.r_[AXIS_SIGNS, np.float32(1)]),
        to_bytes(np.add(sh, 128, out=sh)),
    ]
    # Quantised values hardly repeat, so a longer search for matches costs time and saves nothing.
    with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        stream.write(
            HEADER.pack(MAGIC, _VERSION, count, math.isqrt(coefficients + 1) - 1, bits, antialiased, 0)
        )
        for part in parts:
            stream.write(part.ravel().view(np.uint8).data)


def _fractional_bits(gaussians: Gaussians) -> int:
    """As many as the farthest Gaussian leaves of 24."""
    if not len(gaussians):
        return _MOST_FRACTIONAL_BITS
    reach = max(float(np.abs(gaussians.means).max()), 1.0)
    bits = min(math.floor(math.log2(_LARGEST_INTEGER / reach)), _MOST_FRACTIONAL_BITS)
    typical = float(np.median(gaussians.scales[:: 1 + len(gaussians) // 4096].max(axis=1)))
    if not _SCALE_RANGE[0] < typical < _SCALE_RANGE[1]:
        raise InputError(f"SPZ cannot hold Gaussians of the size {typical:.3g}: export PLY or .splat")
    if bits < 0 or 2.0 ** -(bits + 1) > _TOLERANCE * typical:
        raise InputError(
            f"SPZ's 24-bit positions are too coarse {reach:.3g} from the origin: export PLY or .splat"
        )
    return bits


def _smallest_three(quats_xyzw: np.ndarray) -> np.ndarray:
    """(N,) words: the place of the largest component, then a sign and nine bits for each other."""
    largest = np.abs(quats_xyzw).argmax(axis=1)
    others = np.take_along_axis(quats_xyzw, _OTHER_THREE[largest], axis=1)
    others *= np.sign(np.take_along_axis(quats_xyzw, largest[:, None], axis=1))
    codes = np.rint(np.abs(others) * (511 * 2**0.5)).astype(np.uint32) | (others < 0).astype(np.uint32) << 9
    return (largest.astype(np.uint32) << 30 | codes[:, 0] << 20 | codes[:, 1] << 10 | codes[:, 2]).astype(
        "<u4"
    )
