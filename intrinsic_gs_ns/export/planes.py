"""The floors, walls and table tops that an object lies against, and maps of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..rendering import Frame, open_frame
from ..scene import Camera, Gaussians, RasterRules
from ..scene.rotations import unit, upright_axes

CELLS = 240
"""The side of a map."""

# Lengths are shares of the object's diagonal.
_VOXEL, _NEAR, _ON_PLANE, _MOST_GAP, _MOST_SUNK = 0.02, 0.3, 0.012, 0.15, 0.08
_TRIALS, _MOST_PLANES, _MOST_POINTS, _LEAST_POINTS = 600, 4, 3000, 20
_POINTS_A_WIDE_ONE = 8
_LEVEL_SHARE = 0.6
"""A level plane is preferred if it holds this share of what a tilted one does."""
_RULES = RasterRules(near=0.0, antialiased=True)
"""Antialiased, or specks smaller than a cell would seem to cover it."""
_CAMERA_HEIGHT = 200 * CELLS
"""In cells: so far away that the view is as good as orthographic."""


@dataclass(frozen=True, eq=False)
class PlaneMap:
    """A square of a plane, in cells."""

    centre: np.ndarray
    axes: np.ndarray
    """(3, 3) rows: along the map's rows, down its columns, and the normal towards the object."""
    cell: float

    def locate(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) in cells: x, y and the height over the plane."""
        return (points - self.centre) @ self.axes.T / self.cell + [CELLS / 2, CELLS / 2, 0]

    def place(self, located: np.ndarray) -> np.ndarray:
        """The inverse of `locate`."""
        return (located - [CELLS / 2, CELLS / 2, 0]) * self.cell @ self.axes + self.centre

    def view(self, gaussians: Gaussians) -> Frame:
        """From straight above, one pixel a cell."""
        pose = np.eye(4)
        pose[:3, :3] = self.axes * [[1], [1], [-1]]
        pose[:3, 3] = -pose[:3, :3] @ self.centre + [0, 0, _CAMERA_HEIGHT * self.cell]
        camera = Camera(pose, _CAMERA_HEIGHT, _CAMERA_HEIGHT, CELLS / 2, CELLS / 2, CELLS, CELLS)
        return open_frame(gaussians, camera, _RULES)

    def draw(self, gaussians: Gaussians) -> tuple[np.ndarray, np.ndarray]:
        """The (CELLS, CELLS, 3) base colour, as if it were opaque, and the alpha."""
        image = self.view(gaussians).blend(gaussians.colours)
        return image[..., :3] / np.maximum(image[..., 3:], 1e-6), image[..., 3]

    def outline(self, gaussians: Gaussians) -> np.ndarray:
        return self.draw(gaussians)[1] > 0.4


def diagonal(points: np.ndarray) -> float:
    """Of the box that holds all but the strays."""
    return float(np.linalg.norm(np.ptp(np.quantile(points, [0.005, 0.995], axis=0), axis=0)))


def planes_beside(body: np.ndarray, around: Gaussians, up: np.ndarray) -> Iterator[PlaneMap]:
    """Planes through many of the Gaussians around, with the (N, 3) body close by and on one side.

    RANSAC (Fischler and Bolles, 1981), the best plane first, and level ones preferred.
    """
    random, size, middle = np.random.default_rng(0), diagonal(body), np.median(body, axis=0)
    if not size:
        return
    body = _evenly((body - middle) / size, random)
    # A coarse surface has few centres, so its wide Gaussians give further points.
    wide = around.take(np.flatnonzero(np.median(around.scales, axis=1) > _VOXEL * size))
    offsets = random.uniform(-1, 1, (len(wide), _POINTS_A_WIDE_ONE, 3)) @ wide.axes().transpose(0, 2, 1)
    others = (np.vstack([around.means, *(wide.means + offsets.transpose(1, 0, 2))]) - middle) / size
    others = others[((others > body.min(axis=0) - _NEAR) & (others < body.max(axis=0) + _NEAR)).all(axis=1)]
    points = _evenly(others, random, 4 * _MOST_POINTS)
    gaps = KDTree(body).query(points, distance_upper_bound=_NEAR)[0]
    points, gaps = points[gaps < _NEAR][:_MOST_POINTS], gaps[gaps < _NEAR][:_MOST_POINTS]
    for _ in range(_MOST_PLANES):
        if len(points) < _LEAST_POINTS:
            return
        # What lies closest counts most: the table under a cup, not the wall behind it.
        weights = 1 / (gaps + 0.05)
        first, second, third = points[random.choice(len(points), (3, _TRIALS), p=weights / weights.sum())]
        normals = unit(np.cross(second - first, third - first))
        normals[: _TRIALS // 6] = up
        offsets = np.einsum("ij,ij->i", normals, first)
        is_on = np.abs(normals @ points.T - offsets[:, None]) < _ON_PLANE
        rises = normals @ body[:1500].T - offsets[:, None]
        fits = (_rests_on(rises) | _rests_on(-rises)) & normals.any(axis=1)
        on = is_on[(is_on @ weights * fits * (1 + (normals @ up) ** 2)).argmax()]
        if not fits.any() or on.sum() < _LEAST_POINTS:
            return
        for _ in range(3):
            centre = points[on].mean(axis=0)
            normal = np.linalg.eigh(np.cov(points[on].T))[1][:, 0]
            heights = np.abs((points - centre) @ normal)
            on = heights < max(_ON_PLANE, np.sort(heights)[3])
        # The object's own crumbs tilt the fit to a narrow surface.
        level = np.abs((points - centre) @ up)
        if abs(normal @ up) > 0.9 and weights @ (level < _ON_PLANE) > _LEVEL_SHARE * (weights @ on):
            normal, heights = up, level
        rise = float(np.mean((body - centre) @ normal))
        # A flat thing shows no clear side, so take the upper one, or else the fuller one.
        if abs(normal @ up) > 0.5 and abs(rise) < _MOST_SUNK:
            rise = normal @ up
        elif abs(rise) < _ON_PLANE:
            rise = np.mean((others - centre) @ normal)
        axes = upright_axes(normal if rise >= 0 else -normal)
        least, most = np.quantile((body - centre) @ axes[:2].T, [0.005, 0.995], axis=0)
        centre = centre + (least + most) / 2 @ axes[:2]
        if (width := float(np.max(most - least))) and _rests_on((body - centre) @ axes[2]):
            yield PlaneMap(middle + size * centre, axes, 3.5 * width * size / CELLS)
        points, gaps = points[heights > 3 * _ON_PLANE], gaps[heights > 3 * _ON_PLANE]


def _rests_on(heights: np.ndarray) -> np.ndarray:
    """Whether a body whose points are at these (..., N) heights reaches a plane, but not through it."""
    return (heights < _MOST_GAP).any(axis=-1) & (np.mean(heights < -_MOST_SUNK, axis=-1) < 0.1)


def _evenly(points: np.ndarray, random: np.random.Generator, count: int = _MOST_POINTS) -> np.ndarray:
    """One point a voxel, shuffled, so that a plain floor counts as much as a finely drawn ornament."""
    keys = np.floor(np.clip(points, -4, 4) / _VOXEL) @ [1, 2**10, 2**20]
    return points[random.permutation(np.unique(keys, return_index=True)[1])[:count]].astype(np.float64)
