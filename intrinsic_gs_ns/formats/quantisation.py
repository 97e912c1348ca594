"""Conversions and checks that several formats share."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..limits import MAX_GAUSSIANS, check_limit
from ..scene import SH_C0, Gaussians, logit
from ..scene.rotations import unit
from ..scene.transform import POSITION_TOLERANCE, fits_single_precision, with_sh_degree

_OTHER_THREE = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
# Beyond this, a scale is zero to every renderer.
_LEAST_LOG_SCALE = -40.0
_MORTON_BITS = 21


def check_count(count: int) -> None:
    if count == 0:
        raise InputError("it holds no Gaussians")
    check_limit(count, MAX_GAUSSIANS, "Gaussians")


def rgb_to_sh(colours: np.ndarray) -> np.ndarray:
    return (colours - 0.5) / SH_C0


def no_higher_sh(count: int) -> np.ndarray:
    return np.empty((count, 0, 3), np.float32)


BYTE_FRACTIONS = np.arange(256) / 255
BYTE_LOGITS = logit(BYTE_FRACTIONS).astype(np.float32)
BYTE_SH = rgb_to_sh(BYTE_FRACTIONS).astype(np.float32)


def restore_quats(smallest: np.ndarray, largest_index: np.ndarray) -> np.ndarray:
    """(N, 4) unit quaternions from their (N, 3) smallest components and the place of the one left out."""
    a, b, c = smallest.T
    largest = np.sqrt(np.maximum(1 - (a * a + b * b + c * c), 0))
    quats = np.empty((len(smallest), 4), np.float32)
    quats[:, 0] = np.where(largest_index == 0, largest, a)
    quats[:, 1] = np.where(largest_index == 1, largest, np.where(largest_index < 1, a, b))
    quats[:, 2] = np.where(largest_index == 2, largest, np.where(largest_index < 2, b, c))
    quats[:, 3] = np.where(largest_index == 3, largest, c)
    return quats


def smallest_three(quats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `restore_quats`, for quaternions of any length and sign."""
    largest = np.abs(quats).argmax(axis=1)
    quats = unit(quats) * np.sign(np.take_along_axis(quats, largest[:, None], axis=1))
    return np.take_along_axis(quats, _OTHER_THREE[largest], axis=1), largest


def drawable(gaussians: Gaussians) -> Gaussians:
    """Bytes cannot say "not a number", so an unusable row would come back as a real Gaussian."""
    if not gaussians.usable.all():
        gaussians = gaussians.take(np.flatnonzero(gaussians.usable))
    return gaussians.unsheared()


def for_the_web(gaussians: Gaussians, format: str) -> Gaussians:
    """At least one drawable row, with finite scales and SH of at most degree 3, as web viewers need."""
    if not len(gaussians := drawable(gaussians)):
        raise InputError(f"no usable Gaussian is chosen, and {format} cannot be empty")
    if gaussians.log_scales.min() < _LEAST_LOG_SCALE:
        gaussians = replace(gaussians, log_scales=np.maximum(gaussians.log_scales, _LEAST_LOG_SCALE))
    return with_sh_degree(gaussians, 3) if gaussians.sh_rest.shape[1] > 15 else gaussians


def check_positions(gaussians: Gaussians, format: str, error: float = 0.0) -> None:
    """Refuse a format that moves positions by `error`, or through float32, if that would show."""
    if not fits_single_precision(gaussians) or error > POSITION_TOLERANCE * gaussians.typical_size():
        raise InputError(
            f"{format}'s positions are too coarse {np.abs(gaussians.means).max():.3g} from the origin: "
            "export PLY or GLB, or centre the objects with --coordinates upright"
        )


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Rounds and clamps to uint8, overwriting `values`."""
    return np.clip(np.rint(values, out=values), 0, 255, out=values).astype(np.uint8, order="C")


def morton_order(points: np.ndarray) -> np.ndarray:
    """(N,): the rows along a Z-order curve, on which neighbours compress well."""
    low, high = (np.array([reduce(column) for column in points.T], float) for reduce in (np.min, np.max))
    scale = (2**_MORTON_BITS - 1) / (float((high - low).max()) or 1)
    # Each half of a coordinate looks up its bits, spread to every third place.
    halves = np.arange(2**11, dtype=np.uint64)
    spread = sum((halves >> np.uint64(bit) & np.uint64(1)) << np.uint64(3 * bit) for bit in range(11))
    codes = np.zeros(len(points), np.uint64)
    for axis in range(3):
        cells = ((points[:, axis] - low[axis]) * scale).astype(np.int32)
        codes |= (np.take(spread, cells >> 11) << np.uint64(33) | np.take(spread, cells & 2047)) << np.uint64(
            axis
        )
    return np.argsort(codes, kind="stable")
