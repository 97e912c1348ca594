"""Motion for a generated scene, as a learnt deformation field would give it."""

from dataclasses import dataclass

import numpy as np

from intrinsic_gs_ns.graph import nearest_neighbours
from intrinsic_gs_ns.scene import Gaussians

from .compose import Layout
from .shapes import Random, log_uniform, noise


@dataclass(frozen=True)
class Swings:
    """Each Gaussian's displacement is a sum of a few waves in time."""

    amplitudes: np.ndarray
    """(N, waves, 3)"""

    def pose(self, canonical: Gaussians, rows: np.ndarray, time: float, device: str) -> Gaussians:
        phase = 2 * np.pi * (time - 0.5)
        waves = np.array([phase / 3, np.sin(phase), np.cos(phase) - 1, np.sin(2 * phase)], np.float32)
        return Gaussians(
            canonical.means + waves @ self.amplitudes[rows],
            canonical.quats_wxyz,
            canonical.log_scales,
            canonical.opacity_logits,
            canonical.sh_dc,
            canonical.sh_rest,
        )


def set_moving(layout: Layout, gaussians: Gaussians, labels: np.ndarray, random: Random) -> Swings:
    """Some objects slide, turn and bend. A learnt field also jitters, and drags along what is near them."""
    means, spacing = gaussians.means, np.median(gaussians.scales.max(axis=1))
    jitter = np.stack([noise(means, 40 * spacing, random) for _ in range(12)], axis=1).reshape(-1, 4, 3)
    amplitudes = (jitter * spacing * log_uniform(random, 0.03, 1)).astype(np.float32)
    for label in random.permutation(len(layout.objects))[: random.integers(1, 7)]:
        shape = layout.objects[label]
        size, middle = shape.size.max(), shape.bounds.mean(axis=0)
        near = np.flatnonzero((abs(means - middle) < 0.7 * size).all(axis=1))
        gaps = np.sqrt(nearest_neighbours(shape.points[:3000].astype("f4"), 1, means[near])[1][:, 0])
        follows = np.where(labels[near] == label, 1, random.uniform(0, 0.6) * np.exp(-gaps / spacing / 1.5))
        offsets = means[near] - middle
        for wave in random.permutation(4)[:2]:
            shift = random.normal(size=3) * [1, 1, 0.3] * size * log_uniform(random, 0.05, 1)
            turn = np.cross(random.normal(size=3) * [0.1, 0.1, 0.3], offsets)
            bend = (
                np.outer((offsets[:, 2] / size + 0.5) ** 2, random.normal(size=3))
                * size
                * random.choice([0, 0, 0.2])
            )
            amplitudes[near, wave] += follows[:, None] * (shift + turn + bend)
    return Swings(amplitudes)
