"""Runs of neighbouring Gaussians as discs, which tell in microseconds roughly what a camera would see."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..graph import spatial_order
from ..scene import Camera, Gaussians
from ..threads import inline_kernel, run_blocks, vector_kernel

BLOCK = 32
"""Gaussians in a block."""
_CLUSTER = 64
"""Blocks that are culled together."""
_CELL = 8
"""Pixels along a cell of the coarse depth buffer."""
_STEPS, _CONE = 16, 0.12
X, Y, Z, RADIUS, OPACITY, DETAIL = range(6)


class Glimpse(NamedTuple):
    """The blocks that a camera may see."""

    blocks: np.ndarray
    """(B,) int32, ascending. The others are out of view, or well hidden."""
    pixels: np.ndarray
    """(B,) float32: the area of each on screen."""
    shows: np.ndarray
    """(B,) bool: nothing hides its centre."""


@dataclass(frozen=True, eq=False)
class Blocks:
    count: int
    """Of Gaussians."""
    discs: np.ndarray
    """(B, 6) float32: centre, radius, opacity, and the share of its Gaussians that are solid."""
    clusters: np.ndarray
    """(C, 4) float32: a ball round each run of discs."""

    def __len__(self) -> int:
        return len(self.discs)

    @property
    def centres(self) -> np.ndarray:
        return self.discs[:, :3]

    def glimpse(self, camera: Camera, near: float, far: float) -> Glimpse:
        lens = np.array([camera.fx / _CELL, near, far], np.float32)
        depths = np.full((camera.height // _CELL, camera.width // _CELL), np.inf, np.float32)
        blocks, pixels, shows = _glimpse(
            self.discs, self.clusters, camera.world_to_camera.astype("f4"), lens, depths
        )
        return Glimpse(blocks, pixels * _CELL**2, shows)

    def clearances(self, targets: np.ndarray, directions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """(R,) the share of each ray's length that is free, beyond the surface that it starts from."""
        rays = np.c_[targets, directions, lengths].astype(np.float32)
        shares = np.empty(len(rays), np.float32)
        run_blocks(_march, len(rays), self.discs, self.clusters, rays, shares, block=512)
        return shares

    def rows(self, blocks: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The int32 rows of the first so many Gaussians of each block."""
        starts = blocks * np.int32(BLOCK)
        counts = np.minimum(np.minimum(counts, BLOCK), self.count - starts).astype(np.int32)
        ends = np.cumsum(counts, dtype=np.int32)
        return np.arange(counts.sum(), dtype=np.int32) + np.repeat(starts - ends + counts, counts)


def block_order(gaussians: Gaussians) -> np.ndarray:
    """(N,) a permutation that makes compact blocks. Each begins with its Gaussians that cover most."""
    order = spatial_order(gaussians.means)
    covers = (gaussians.log_scales @ np.full(3, 2 / 3, np.float32) + np.log(gaussians.opacities + 1e-9))[
        order
    ]
    whole = len(order) // BLOCK * BLOCK
    ranks = np.argsort(-covers[:whole].reshape(-1, BLOCK), axis=1)
    order[:whole] = np.take_along_axis(order[:whole].reshape(-1, BLOCK), ranks, axis=1).ravel()
    return order


def make_blocks(gaussians: Gaussians) -> Blocks:
    """For usable Gaussians in `block_order`."""
    discs = np.empty((-(-len(gaussians) // BLOCK), 6), np.float32)
    run_blocks(
        _fit_discs, len(discs), gaussians.means, gaussians.scales, gaussians.opacities, discs, block=4096
    )
    starts = np.arange(0, len(discs), _CLUSTER)
    low = np.minimum.reduceat(discs[:, :3] - discs[:, [RADIUS]], starts)
    high = np.maximum.reduceat(discs[:, :3] + discs[:, [RADIUS]], starts)
    return Blocks(len(gaussians), discs, np.c_[(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2])


@vector_kernel
def _fit_discs(
    start: int, stop: int, means: np.ndarray, scales: np.ndarray, opacities: np.ndarray, discs: np.ndarray
) -> None:
    """Match the centre and spread of what each block covers."""
    for block in range(start, stop):
        first = block * BLOCK
        area = x = y = z = square = solid = 0.0
        for row in range(first, min(first + BLOCK, len(means))):
            a, b, c = float(scales[row, 0]) ** 2, float(scales[row, 1]) ** 2, float(scales[row, 2]) ** 2
            own = 2 * math.pi * math.sqrt(a * b + b * c + c * a) * opacities[row] + 1e-30
            dx, dy = float(means[row, 0] - means[first, 0]), float(means[row, 1] - means[first, 1])
            dz = float(means[row, 2] - means[first, 2])
            area, x, y, z = area + own, x + own * dx, y + own * dy, z + own * dz
            square += own * (dx * dx + dy * dy + dz * dz + a + b + c)
            solid += min(3 * opacities[row], 1)
        x, y, z = x / area, y / area, z / area
        radius = math.sqrt(max(2 * (square / area - x * x - y * y - z * z), 1e-20))
        discs[block, X], discs[block, Y] = means[first, 0] + x, means[first, 1] + y
        discs[block, Z], discs[block, RADIUS] = means[first, 2] + z, radius
        discs[block, OPACITY] = 1 - math.exp(-0.5 * area / (math.pi * radius * radius))
        discs[block, DETAIL] = solid / BLOCK


@vector_kernel
def _glimpse(
    discs: np.ndarray, clusters: np.ndarray, pose: np.ndarray, lens: np.ndarray, depths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stochastic transparency: a disc covers a cell with the chance of its opacity, so none is sorted."""
    focal, near, far = lens[0], lens[1], lens[2]
    height, width = depths.shape
    found, places = np.empty(len(discs), np.int32), np.empty((len(discs), 4), np.float32)
    count = 0
    for cluster in range(len(clusters)):
        x, y, z = _to_camera(pose, clusters, cluster)
        if not _in_view(x, y, z, clusters[cluster, RADIUS], width / 2 / focal, height / 2 / focal, near, far):
            continue
        for block in range(cluster * _CLUSTER, min((cluster + 1) * _CLUSTER, len(discs))):
            x, y, z = _to_camera(pose, discs, block)
            radius = discs[block, RADIUS]
            if not _in_view(x, y, z, radius, width / 2 / focal, height / 2 / focal, near, far):
                continue
            scale = focal / max(z, near)
            u, v, reach = x * scale + width / 2, y * scale + height / 2, radius * scale
            found[count] = block
            places[count, 0], places[count, 1], places[count, 2], places[count, 3] = u, v, z, reach
            count += 1
            if z < near:
                continue
            half = max(0.75 * reach, 0.5)
            chance = discs[block, OPACITY] * min(2.25 * reach * reach, 1) * 65536
            for line in range(int(max(v - half + 0.5, 0)), int(min(v + half + 0.5, height))):
                for column in range(int(max(u - half + 0.5, 0)), int(min(u + half + 0.5, width))):
                    if ((block * 7919 + line * 251 + column) * 2654435761 >> 12) & 65535 < chance:
                        depths[line, column] = min(depths[line, column], z)
    pixels, is_clear = np.empty(count, np.float32), np.empty(count, np.bool_)
    kept = 0
    for slot in range(count):
        u, v, z, reach = places[slot, 0], places[slot, 1], places[slot, 2], places[slot, 3]
        radius, half = discs[found[slot], RADIUS], min(reach + 1, 3)
        shows = reach > 3
        for line in range(int(max(v - half, 0)), int(min(v + half + 1, height))):
            for column in range(int(max(u - half, 0)), int(min(u + half + 1, width))):
                shows |= 0.9 * z - 4 * radius < depths[line, column]
        if shows:
            is_inside = z > near and 0 <= u < width and 0 <= v < height
            is_clear[kept] = is_inside and z - 1.5 * radius < depths[int(v), int(u)]
            found[kept], pixels[kept] = found[slot], math.pi * reach * reach
            kept += 1
    return found[:kept].copy(), pixels[:kept].copy(), is_clear[:kept].copy()


@vector_kernel
def _march(
    start: int, stop: int, discs: np.ndarray, clusters: np.ndarray, rays: np.ndarray, shares: np.ndarray
) -> None:
    """A ray is a narrow cone, which ends where the discs in it add up to its cross-section."""
    covered = np.empty(_STEPS, np.float32)
    for ray in range(start, stop):
        length = rays[ray, 6]
        covered[:] = 0
        for cluster in range(len(clusters)):
            along, across = _along_ray(rays, ray, clusters, cluster)
            radius = clusters[cluster, RADIUS]
            if not (-radius < along < length + radius and across < (radius + _CONE * length) ** 2):
                continue
            for block in range(cluster * _CLUSTER, min((cluster + 1) * _CLUSTER, len(discs))):
                along, across = _along_ray(rays, ray, discs, block)
                radius = discs[block, RADIUS]
                reach = radius * radius + (_CONE * along) ** 2
                if max(1.5 * radius, length / _STEPS) < along < length and across < reach:
                    step = min(int(along / length * _STEPS), _STEPS - 1)
                    covered[step] += discs[block, OPACITY] * radius * radius / reach
        total, step = 0.0, 0
        while step < _STEPS and total + covered[step] < 0.7:
            total, step = total + covered[step], step + 1
        shares[ray] = step / _STEPS


@inline_kernel
def _along_ray(rays: np.ndarray, ray: int, balls: np.ndarray, row: int) -> tuple[float, float]:
    """A centre's distance along a ray, and its squared distance from it."""
    x, y, z = balls[row, X] - rays[ray, X], balls[row, Y] - rays[ray, Y], balls[row, Z] - rays[ray, Z]
    along = x * rays[ray, 3] + y * rays[ray, 4] + z * rays[ray, 5]
    return along, x * x + y * y + z * z - along * along


@inline_kernel
def _to_camera(pose: np.ndarray, balls: np.ndarray, row: int) -> tuple[float, float, float]:
    x, y, z = balls[row, X], balls[row, Y], balls[row, Z]
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@inline_kernel
def _in_view(
    x: float, y: float, z: float, radius: float, wide: float, tall: float, near: float, far: float
) -> bool:
    slack = 1.6 * radius
    return near - radius < z < far + radius and abs(x) < wide * z + slack and abs(y) < tall * z + slack
