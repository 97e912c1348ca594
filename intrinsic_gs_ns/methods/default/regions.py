"""What is known of a region: a patch, or patches that have merged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ...rendering.projection import shapes
from ...scene import Gaussians
from ...threads import vector_kernel
from .observe import Observation
from .patches import Patches
from .sums import dot, sum_by

_HUES, _SHADES = 7, 4
_REMOTE = 12


@dataclass(frozen=True, eq=False)
class Regions:
    """Each field is a sum over a region's Gaussians, weighted by their pixels. Properties give the means."""

    pixels: np.ndarray
    """(R,)"""
    gaussians: np.ndarray
    """(R,) the plain count."""
    view_pixels: np.ndarray
    """(R, views)"""
    position_sums: np.ndarray
    """(R, 3)"""
    square_sums: np.ndarray
    """(R, 3, 3)"""
    normal_sums: np.ndarray
    """(R, 3)"""
    outward_sums: np.ndarray
    """(R,) of normal . position"""
    log_footprint_sums: np.ndarray
    """(R,)"""
    histograms: np.ndarray
    """(R, bins) of colour."""
    path_sums: np.ndarray
    """(R, times, 3) of displacement from the middle time. A static scene has no times."""
    travel_sums: np.ndarray
    """(R,) of how far a patch moves, measured against the scene's noise."""

    def __len__(self) -> int:
        return len(self.pixels)

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> Regions:
        return type(self)(*(change(getattr(self, field.name)) for field in fields(self)))

    def pooled(self, groups: np.ndarray, count: int) -> Regions:
        return self.map(lambda sums: sum_by(groups, sums, count))

    def extents(self, direction: np.ndarray) -> np.ndarray:
        """(R,) standard deviations along a unit vector."""
        return np.sqrt(np.einsum("i,rij,j->r", direction, self.covariances, direction))

    @cached_property
    def centres(self) -> np.ndarray:
        return self.position_sums / self.pixels[:, None]

    @cached_property
    def normals(self) -> np.ndarray:
        """Of length one on a plane, and near zero round a closed body."""
        return self.normal_sums / self.pixels[:, None]

    @cached_property
    def footprints(self) -> np.ndarray:
        return np.exp(self.log_footprint_sums / self.pixels)

    @cached_property
    def covariances(self) -> np.ndarray:
        """No thinner than a pixel, since nothing finer was seen."""
        spread = (
            self.square_sums / self.pixels[:, None, None] - self.centres[:, :, None] * self.centres[:, None]
        )
        rounding = 1e-13 * dot(self.centres, self.centres)
        return spread + np.eye(3) * (0.5 * self.footprints**2 + rounding)[:, None, None]

    @cached_property
    def principal(self) -> tuple[np.ndarray, np.ndarray]:
        """(R, 3) standard deviations, thinnest first, and the (R, 3) thinnest axis, facing outward."""
        variances, axes = np.linalg.eigh(self.covariances)
        thinnest = axes[:, :, 0]
        return np.sqrt(variances), thinnest * np.where(dot(thinnest, self.normals) < 0, -1, 1)[:, None]

    @cached_property
    def radii(self) -> np.ndarray:
        return np.sqrt(np.einsum("rii->r", self.covariances))

    @cached_property
    def are_remote(self) -> np.ndarray:
        """Far outside the scene, which is one unit in radius: a sky, or the horizon."""
        return dot(self.centres, self.centres) + self.radii**2 > _REMOTE**2

    @cached_property
    def bulges(self) -> np.ndarray:
        """Towards 1 for a ball, 0 for a plane, and negative for the inside of a bowl or a room."""
        return (self.outward_sums / self.pixels - dot(self.normals, self.centres)) / self.radii

    @cached_property
    def apparent_sizes(self) -> np.ndarray:
        """Pixels in a typical view that shows the region, which does not depend on how many do."""
        return dot(self.view_pixels, self.view_pixels) / self.pixels

    @cached_property
    def spans(self) -> np.ndarray:
        """Radii in pixels."""
        return self.radii / self.footprints

    @cached_property
    def solidities(self) -> np.ndarray:
        """About 3 for a ball, 1 for a pen, and far less for specks strewn over a surface."""
        return self.apparent_sizes / self.spans**2

    @cached_property
    def substances(self) -> np.ndarray:
        """Apparent sizes, discounted where a region is strewn thinly."""
        return self.apparent_sizes * np.minimum(self.solidities, 1) ** 2

    @cached_property
    def travels(self) -> np.ndarray:
        return self.travel_sums / self.pixels


def describe_patches(gaussians: Gaussians, observation: Observation, patches: Patches) -> Regions:
    """The patches as regions that stand still."""
    labels, count, pixels = patches.labels, len(patches), observation.pixels
    seen = gaussians.take(observation.rows)
    sums, histograms = np.zeros((count, 17)), np.zeros((count, _HUES * _HUES * _SHADES))
    looks = np.c_[observation.colours, observation.normals, observation.log_footprints]
    _add_gaussians(labels, pixels, seen.means, shapes(seen), looks, sums, histograms)
    patch_of_row = np.full(len(gaussians), count)
    patch_of_row[observation.rows] = labels
    in_views = [
        np.bincount(patch_of_row[s.seen_rows], s.seen_pixels, count + 1) for s in observation.surfaces
    ]
    return Regions(
        pixels=np.bincount(labels, pixels, count),
        gaussians=np.bincount(labels, minlength=count).astype(np.float64),
        view_pixels=np.stack(in_views, axis=1)[:count],
        position_sums=sums[:, :3],
        square_sums=sums[:, 3:12].reshape(-1, 3, 3),
        normal_sums=sums[:, 12:15],
        outward_sums=sums[:, 15],
        log_footprint_sums=sums[:, 16],
        histograms=histograms,
        path_sums=np.zeros((count, 0, 3)),
        travel_sums=np.zeros(count),
    )


@vector_kernel
def _add_gaussians(
    labels: np.ndarray,
    pixels: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    looks: np.ndarray,
    sums: np.ndarray,
    histograms: np.ndarray,
) -> None:
    """`looks` holds colour, normal and log footprint; `covariances` the upper triangle by rows."""
    for row in range(len(labels)):
        patch, weight = labels[row], pixels[row]
        for i in range(3):
            moment = weight * means[row, i]
            sums[patch, i] += moment
            sums[patch, 12 + i] += weight * looks[row, 3 + i]
            sums[patch, 15] += moment * looks[row, 3 + i]
            for j in range(3):
                own = covariances[row, i + j + (i > 0 and j > 0)]
                sums[patch, 3 + 3 * i + j] += moment * means[row, j] + 0.5 * weight * own
        sums[patch, 16] += weight * looks[row, 6]

        # Bins are finer in hue than in shade, so that a shadow changes little. Each colour feeds eight.
        red, green, blue = looks[row, 0], looks[row, 1], looks[row, 2]
        light = red + green + blue + 0.15
        u = min(max(7 * (red - green) / light + 3, 0), _HUES - 1.001)
        v = min(max(4 * (red + green - 2 * blue) / light + 3, 0), _HUES - 1.001)
        w = min(max(4 * (light / 3.15) ** 0.5 - 0.7, 0), _SHADES - 1.001)
        for corner in range(8):
            i, j, k = int(u) + (corner & 1), int(v) + (corner >> 1 & 1), int(w) + (corner >> 2)
            share = (1 - abs(u - i)) * (1 - abs(v - j)) * (1 - abs(w - k))
            histograms[patch, (i * _HUES + j) * _SHADES + k] += weight * share
