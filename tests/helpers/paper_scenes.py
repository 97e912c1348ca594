"""Scenes small enough to reason about, for the paper's cues."""

from dataclasses import dataclass, replace

import numpy as np

from intrinsic_gs_ns.scene import Camera, Gaussians
from intrinsic_gs_ns.scene.rotations import unit

UP = np.array([0.0, 1.0, 0.0])


def varied_gaussians(count, random):
    return Gaussians(
        means=random.uniform(-1, 1, (count, 3)).astype(np.float32),
        quats_wxyz=random.normal(size=(count, 4)),
        log_scales=random.normal(-3, 0.5, (count, 3)),
        opacity_logits=np.full(count, 2.0),
        sh_dc=random.normal(0, 0.5, (count, 3)),
        sh_rest=np.empty((count, 0, 3), np.float32),
    )


def sheet(columns, rows, *, left=-1.0):
    """Identical opaque grey Gaussians 0.05 apart, facing a camera on the z axis."""
    x, y = np.meshgrid(left + 0.05 * np.arange(columns), 0.05 * (np.arange(rows) - rows / 2), indexing="ij")
    count = columns * rows
    return Gaussians(
        means=np.stack([x.ravel(), y.ravel(), np.zeros(count)], axis=1).astype(np.float32),
        quats_wxyz=np.tile([1.0, 0, 0, 0], (count, 1)),
        log_scales=np.tile(np.log([0.051, 0.05, 0.001]), (count, 1)),
        opacity_logits=np.full(count, 5.0),
        sh_dc=np.zeros((count, 3)),
        sh_rest=np.empty((count, 0, 3), np.float32),
    )


def front_camera(name="front", *, x=0.0, fov=40, **fields):
    camera = Camera.looking_at(np.array([x, 0, 4.0]), np.array([x, 0, 0]), UP, fov=fov, width=96, height=64)
    return replace(camera, name=name, **fields)


@dataclass
class Swaying:
    """Each row swings along its own vector at its own rate, and its quaternion gains a constant."""

    swings: np.ndarray
    rates: np.ndarray
    turns: np.ndarray

    def pose(self, canonical, rows, time, device):
        shifts = self.swings[rows] * np.sin(2 * np.pi * self.rates[rows] * time)[:, None]
        quats = unit(canonical.quats_wxyz) + self.turns[rows]
        return replace(canonical, means=(canonical.means + shifts).astype(np.float32), quats_wxyz=quats)


def varied_motion(count, random):
    """A third of the rows stand still."""
    swings = random.normal([0.2, 0, 0], 0.15, (count, 3)) * (random.random((count, 1)) > 1 / 3)
    return Swaying(swings, random.uniform(1, 1.3, count), random.normal(0.3, 0.3, (count, 4)))
