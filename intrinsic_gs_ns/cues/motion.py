"""Common fate: equations 9 and 11 of the paper."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..scene import Scene
from ..scene.rotations import unit
from ..threads import run_blocks, vector_kernel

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
    """How alike the (N,) rows and their (N, k) neighbours among them move."""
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
    """(N, k) float32: 1 between two (N,) static nodes, and at least `floor` beside one."""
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
