"""Colour, orientation and scale: equations 7 and 8 of the paper."""

import numpy as np

from ..scene import Gaussians
from ..scene.rotations import quats_to_matrices, unit
from ..threads import run_blocks, vector_kernel

_BLOCK = 8192  # a block's edges stay in the cache
_SMALLEST_LOG_SIZE = -40.0
_LARGEST_FEATURE = 1e15  # its square fits float32


def geometric_affinity(
    gaussians: Gaussians,
    neighbours: np.ndarray,
    *,
    colour_bandwidth: float,
    scale_bandwidth: float,
    power: float,
) -> np.ndarray:
    """(N, k) float32: the geometric mean of the three affinities, raised to `power`."""
    features = np.empty((len(gaussians), 7), np.float32)
    affinities = np.empty(neighbours.shape, np.float32)

    def describe(start: int, stop: int) -> None:
        log_scales = np.maximum(gaussians.log_scales[start:stop], _SMALLEST_LOG_SIZE)
        rotations = quats_to_matrices(unit(gaussians.quats_wxyz[start:stop]))
        block = features[start:stop]
        block[:, :3] = rotations[np.arange(stop - start), :, log_scales.argmax(axis=1)]
        block[:, 3:6] = np.clip(gaussians.sh_dc[start:stop], -_LARGEST_FEATURE, _LARGEST_FEATURE)
        block[:, 3:6] /= colour_bandwidth
        block[:, 6] = np.log(np.einsum("ij->i", np.exp(2 * log_scales))) / (2 * scale_bandwidth)

    def compare(start: int, stop: int) -> None:
        exponents, alignments = affinities[start:stop], np.empty_like(affinities[start:stop])
        _compare_features(start, features, neighbours[start:stop].view(np.uint32), exponents, alignments)
        with np.errstate(divide="ignore", over="ignore"):  # axes at right angles have no affinity
            exponents += np.log(alignments, out=alignments)
            exponents *= power / 3
        np.exp(exponents, out=exponents)

    run_blocks(describe, len(gaussians), block=_BLOCK)
    run_blocks(compare, len(gaussians), block=_BLOCK)
    return affinities


@vector_kernel
def _compare_features(
    start: int, features: np.ndarray, neighbours: np.ndarray, exponents: np.ndarray, alignments: np.ndarray
) -> None:
    for row in range(len(neighbours)):
        node = np.uint32(start + row)
        for slot in range(neighbours.shape[1]):
            other = neighbours[row, slot]
            cosine, square = np.float32(0), np.float32(0)
            for column in range(3):
                cosine += features[node, column] * features[other, column]
            for column in range(3, 7):
                difference = features[node, column] - features[other, column]
                square += difference * difference
            exponents[row, slot] = np.float32(-0.5) * square
            alignments[row, slot] = min(abs(cosine), np.float32(1))
