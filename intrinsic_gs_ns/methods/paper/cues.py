"""Colour, orientation, scale and common fate as (N, k) factors in [0, 1]: equations 7 to 9 and 11."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...scene import Gaussians, Scene
from ...scene.rotations import quats_to_matrices, unit
from ...threads import run_blocks, vector_kernel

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
    """(N, k) float32: the geometric mean of the three affinities, raised to `power`: equations 7 and 8."""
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


_ROUNDING = 1e-6  # of a unit quaternion in float32


class MotionCue(NamedTuple):
    affinities: np.ndarray
    """(N, k) float32 in [0, 1]."""
    norms: np.ndarray
    """(N,) float32: the norm of each centred trajectory."""
    turns: bool
    """Whether any rotation ever changes. If none does, the affinities are those of trajectories alone."""


def residuals(
    scene: Scene, rows: np.ndarray, steps: int, device: str
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For evenly spaced times: (N, 3) float32 displacements and (N, 4) float32 additive rotations."""
    canonical = scene.gaussians.diffuse().take(rows)
    quats = unit(canonical.quats_wxyz)
    for time in np.linspace(0, 1, steps).tolist():
        posed = scene.at(time, rows, device=device)
        drawn = posed.diffuse().usable[:, None]  # a row that breaks at some time counts as unmoved then
        shifts = np.where(drawn, posed.means - canonical.means, 0).astype(np.float32, copy=False)
        yield shifts, np.where(drawn, posed.quats_wxyz - quats, np.float32(0))


def motion_affinity(
    scene: Scene, rows: np.ndarray, neighbours: np.ndarray, *, steps: int, device: str
) -> MotionCue:
    """How alike the (N,) rows and their (N, k) neighbours among them move: equation 9."""
    count, nodes = len(rows), neighbours.view(np.uint32)
    trajectories = np.empty((count, steps, 3), np.float32)
    rotation_sums = np.zeros(neighbours.shape, np.float32)
    turns = False
    for step, (shifts, rotations) in enumerate(residuals(scene, rows, steps, device)):
        trajectories[:, step] = shifts
        run_blocks(_add_products, count, rotations, nodes, True, rotation_sums)
        turns = turns or bool(np.abs(rotations).max() > _ROUNDING)

    trajectories -= np.einsum("ntc->nc", trajectories)[:, None] / steps
    directions = trajectories.reshape(count, -1)
    norms = np.sqrt(np.einsum("ij,ij->i", directions, directions))
    directions /= np.maximum(norms, np.finfo(np.float32).tiny)[:, None]
    affinities = np.zeros(neighbours.shape, np.float32)
    run_blocks(_add_products, count, directions, nodes, False, affinities)
    if turns:
        rotation_sums /= steps
        affinities *= rotation_sums
    return MotionCue(np.clip(affinities, 0, 1, out=affinities), norms, turns)


def gate(affinities: np.ndarray, static: np.ndarray, neighbours: np.ndarray, floor: float) -> np.ndarray:
    """(N, k) float32: 1 between two (N,) static nodes, and at least `floor` beside one: equation 11."""
    static_ends = static.astype(np.uint8)[neighbours] + static[:, None]
    floors = np.array([0, floor, 1], np.float32)[static_ends]
    return floors + (1 - floors) * affinities


@vector_kernel
def _add_products(
    start: int, stop: int, vectors: np.ndarray, neighbours: np.ndarray, absolute: bool, sums: np.ndarray
) -> None:
    for node in range(np.uint32(start), np.uint32(stop)):
        for slot in range(neighbours.shape[1]):
            other = neighbours[node, slot]
            product = np.float32(0)
            for column in range(vectors.shape[1]):
                product += vectors[node, column] * vectors[other, column]
            sums[node, slot] += abs(product) if absolute else product
