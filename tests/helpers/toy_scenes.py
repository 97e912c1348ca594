"""Small scenes of flat Gaussians on known shapes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from intrinsic_gs_ns.scene import SH_C0, Camera, Gaussians, Scene

SPACING = 0.03
UP = np.array([0.0, 0.0, 1.0])


def discs(points, normals, colour, spacing=SPACING):
    """Opaque discs that tile a surface."""
    random, count = np.random.default_rng(len(points)), len(points)
    quats = np.c_[1.000001 + normals[:, 2], -normals[:, 1], normals[:, 0] + 1e-3, np.zeros(count)]
    colours = np.array(colour) + random.normal(0, 0.02, (count, 3))
    return Gaussians(
        means=(points + random.normal(0, 0.03 * spacing, (count, 3))).astype(np.float32),
        quats_wxyz=quats,
        log_scales=np.tile(np.log([0.7 * spacing, 0.7 * spacing, 0.05 * spacing]), (count, 1)),
        opacity_logits=np.full(count, 3.0),
        sh_dc=(colours - 0.5) / SH_C0,
        sh_rest=np.zeros((count, 0, 3), np.float32),
    )


def sheet(centre, axis, sides, colour, spacing=SPACING):
    u, v = np.meshgrid(*(np.arange(-side / 2, side / 2 + 1e-6, spacing) for side in sides))
    points = np.insert(np.c_[u.ravel(), v.ravel()], axis, 0, axis=1) + centre
    return discs(points, np.tile(np.eye(3)[axis], (len(points), 1)), colour, spacing)


def ball(centre, radius, colour):
    count = int(4 * np.pi * (radius / SPACING) ** 2)
    z, turn = np.linspace(-0.99, 0.99, count), np.arange(count) * 2.39996
    normals = np.c_[np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z]
    return discs(centre + radius * normals, normals, colour)


def box(centre, sides, colour, spacing=SPACING, bottom=False):
    """Open below by default, as a capture of a standing box is."""
    faces = [
        sheet(
            centre + sign * sides[axis] / 2 * np.eye(3)[axis], axis, np.delete(sides, axis), colour, spacing
        )
        for axis in range(3)
        for sign in (-1, 1)
        if bottom or (axis, sign) != (2, -1)
    ]
    return joined(faces)[0]


def floor():
    return sheet(np.zeros(3), 2, (6, 6), (0.6, 0.55, 0.45), 2 * SPACING)


def joined(parts):
    """The parts as one set, and each row's part."""
    names = ("means", "quats_wxyz", "log_scales", "opacity_logits", "sh_dc", "sh_rest")
    gaussians = Gaussians(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})
    return gaussians, np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def orbit(count=12):
    turns, heights = np.arange(count) * 2 * np.pi / count, np.resize([1.5, 2.3], count)
    positions = np.c_[2.4 * np.cos(turns), 2.4 * np.sin(turns), heights]
    return tuple(Camera.looking_at(p, 0.1 * UP, UP, fov=50, width=400, height=300) for p in positions)


def table_top():
    """A ball, a box and a small box stacked on it, on a floor."""
    gaussians, truth = joined(
        [
            floor(),
            ball([-0.5, 0.1, 0.22], 0.22, (0.8, 0.1, 0.1)),
            box(np.array([0.4, 0, 0.12]), (0.6, 0.6, 0.24), (0.1, 0.3, 0.8)),
            box(np.array([0.4, 0, 0.33]), (0.18, 0.18, 0.18), (0.9, 0.8, 0.1)),
        ]
    )
    return Scene(gaussians, orbit()), truth


@dataclass(frozen=True)
class Sliding:
    """Each row moves at its own velocity, through its canonical place at the middle time."""

    velocities: np.ndarray

    def pose(self, canonical, rows, time, device):
        return replace(
            canonical, means=canonical.means + np.float32(time - 0.5) * self.velocities[rows].astype("f4")
        )


def moved(scene, rotation_vector, scale, shift):
    """A static scene and its cameras under a similarity."""
    turn, gaussians = Rotation.from_rotvec(rotation_vector), scene.gaussians
    quats = (turn * Rotation.from_quat(np.roll(gaussians.quats_wxyz, -1, 1))).as_quat()
    similarity = np.eye(4)
    similarity[:3] = np.c_[scale * turn.as_matrix(), shift]
    to_old = np.linalg.inv(similarity)
    return Scene(
        replace(
            gaussians,
            means=scale * turn.apply(gaussians.means) + shift,
            quats_wxyz=np.roll(quats, 1, 1),
            log_scales=gaussians.log_scales + np.log(scale),
        ),
        tuple(
            replace(c, world_to_camera=np.diag([*[scale] * 3, 1]) @ c.world_to_camera @ to_old)
            for c in scene.cameras
        ),
    )


def ious(labels, truth):
    """For each true part, the IoU by rows of its best segment."""
    table = np.zeros((truth.max() + 1, labels.max() + 1))
    np.add.at(table, (truth, labels), 1)
    return (table / np.maximum(table.sum(0) + table.sum(1)[:, None] - table, 1)).max(axis=1)
