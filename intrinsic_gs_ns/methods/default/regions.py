"""What is known of a region: a patch, or patches that have merged. Coordinates are upright, with z up."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...rendering.projection import shapes
from ...scene import Gaussians
from ...threads import run_blocks, vector_kernel
from .observe import Observation
from .sums import Sums, dot, sum_by

_HUES, _SHADES = 7, 4
_TURNS = np.arange(6) * np.pi / 6
AXES = np.r_[np.c_[np.cos(_TURNS), np.sin(_TURNS), 0 * _TURNS], [[0, 0, 1]]]
"""Regions are bounded along six level directions, and then upward."""


@dataclass(frozen=True, eq=False)
class Regions:
    sums: Sums
    """`area` and `patches` are plain sums, and the others are weighted by area."""
    histograms: np.ndarray
    """(R, bins) float32, of colour."""
    lows: np.ndarray
    """(7, R) along `AXES`."""
    highs: np.ndarray

    def __len__(self) -> int:
        return len(self.histograms)

    def pooled(self, groups: np.ndarray, count: int) -> Regions:
        order = np.argsort(groups, kind="stable")
        starts = np.searchsorted(groups[order], np.arange(count))
        return Regions(
            self.sums.pooled(groups, count),
            sum_by(groups, self.histograms, count),
            np.minimum.reduceat(self.lows.take(order, axis=1), starts, axis=1),
            np.maximum.reduceat(self.highs.take(order, axis=1), starts, axis=1),
        )

    def mean(self, name: str) -> np.ndarray:
        return self.sums[name] / self.areas

    def with_means(self, **means: np.ndarray) -> Regions:
        return replace(self, sums=self.sums.plus(**{name: mean * self.areas for name, mean in means.items()}))

    @property
    def areas(self) -> np.ndarray:
        return self.sums["area"]

    @cached_property
    def centres(self) -> np.ndarray:
        """(3, R)"""
        return self.mean("position")

    @cached_property
    def normals(self) -> np.ndarray:
        """(3, R) of length one on a plane, and near zero round a closed body."""
        return self.mean("normal")

    @cached_property
    def footprints(self) -> np.ndarray:
        """The width of a pixel there."""
        return np.exp(self.mean("log_footprint"))

    @cached_property
    def covariances(self) -> np.ndarray:
        """(3, 3, R) no thinner than a pixel, since nothing finer was seen."""
        spread = self.mean("square").reshape(3, 3, -1) - self.centres[:, None] * self.centres
        least = 0.1 * self.footprints**2 + 1e-13 * dot(self.centres, self.centres) + 1e-7 * np.trace(spread)
        return spread + np.eye(3)[:, :, None] * least

    @cached_property
    def principal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each (3, R): standard deviations from the least, the thinnest axis facing outward, the longest."""
        matrices = self.covariances.T
        found = run_blocks(lambda start, stop: np.linalg.eigh(matrices[start:stop]), len(self), block=1024)
        variances, axes = map(np.concatenate, zip(*found, strict=True))
        thinnest = np.ascontiguousarray(axes[:, :, 0].T)
        thinnest *= np.where(dot(thinnest, self.normals) < 0, -1, 1)
        return np.ascontiguousarray(np.sqrt(variances.clip(1e-30)).T), thinnest, axes[:, :, 2].T

    @cached_property
    def radii(self) -> np.ndarray:
        return np.sqrt(np.trace(self.covariances))

    @cached_property
    def bulges(self) -> np.ndarray:
        """Towards 1 for a ball, 0 for a plane, and negative for the inside of a bowl or a room."""
        return (self.mean("outward") - dot(self.normals, self.centres)) / self.radii

    @cached_property
    def travels(self) -> np.ndarray:
        """How far each moves, against the field's jitter. Zero in a static scene."""
        return self.mean("travel") if "travel" in self.sums else np.zeros(len(self))

    @cached_property
    def palettes(self) -> np.ndarray:
        """(R, bins) the square roots of the colours' shares."""
        return np.sqrt(self.histograms / self.areas[:, None].astype(np.float32))


def describe_patches(
    gaussians: Gaussians, observation: Observation, labels: np.ndarray, axes: np.ndarray
) -> Regions:
    """The patches as regions. `labels` are those of the observed Gaussians, and `axes` turn them upright."""
    count = int(labels.max()) + 1
    sums, histograms = np.zeros((count, 24)), np.zeros((count, _HUES * _HUES * _SHADES), np.float32)
    looks = np.c_[observation.colours, observation.normals, observation.log_footprints]
    areas = observation.areas.astype(np.float64) + 1e-20
    _add_gaussians(
        observation.rows, labels, areas, gaussians.means, shapes(gaussians), looks, sums, histograms
    )
    sums = sums.T
    regions = Regions(
        Sums.of(
            area=np.bincount(labels, areas),
            patches=np.ones(count),
            position=axes @ sums[:3],
            square=np.kron(axes, axes) @ sums[3:12],
            normal=axes @ sums[12:15],
            outward=sums[15],
            log_footprint=sums[16],
            colour=sums[17:20],
            colour_square=sums[20],
            opacity=sums[21],
            log_extent=sums[22],
            agreement=sums[23],
        ),
        histograms,
        np.empty(0),
        np.empty(0),
    )
    # An even spread ends 1.7 standard deviations from its middle.
    reaches = 1.7 * np.sqrt(np.einsum("ai,ijr,aj->ar", AXES, regions.covariances, AXES))
    return replace(regions, lows=AXES @ regions.centres - reaches, highs=AXES @ regions.centres + reaches)


@vector_kernel
def _add_gaussians(
    rows: np.ndarray,
    labels: np.ndarray,
    areas: np.ndarray,
    means: np.ndarray,
    shapes: np.ndarray,
    looks: np.ndarray,
    sums: np.ndarray,
    histograms: np.ndarray,
) -> None:
    """`looks` holds each observed Gaussian's colour, normal and log footprint."""
    for seen in range(len(rows)):
        row, patch, weight = rows[seen], labels[seen], areas[seen]
        agreement = 0.0
        for i in range(3):
            moment = weight * means[row, i]
            sums[patch, i] += moment
            sums[patch, 12 + i] += weight * looks[seen, 3 + i]
            sums[patch, 15] += moment * looks[seen, 3 + i]
            sums[patch, 17 + i] += weight * looks[seen, i]
            sums[patch, 20] += weight * looks[seen, i] ** 2
            agreement += looks[seen, 3 + i] ** 2
            for j in range(3):
                own = shapes[row, i + j + (i > 0 and j > 0)]
                sums[patch, 3 + 3 * i + j] += moment * means[row, j] + 0.5 * weight * own
        sums[patch, 16] += weight * looks[seen, 6]
        sums[patch, 21] += weight * shapes[row, 6]
        sums[patch, 22] += weight * np.log(shapes[row, 7] + np.float32(1e-12))
        sums[patch, 23] += weight * agreement

        # Bins are finer in hue than in shade, so that a shadow changes little. Each colour feeds eight.
        red, green, blue = looks[seen, 0], looks[seen, 1], looks[seen, 2]
        light = red + green + blue + 0.15
        u = min(max(9 * (red - green) / light + 3, 0), _HUES - 1.001)
        v = min(max(5 * (red + green - 2 * blue) / light + 3, 0), _HUES - 1.001)
        w = min(max(4 * (light / 3.15) ** 0.5 - 0.7, 0), _SHADES - 1.001)
        for corner in range(8):
            i, j, k = int(u) + (corner & 1), int(v) + (corner >> 1 & 1), int(w) + (corner >> 2)
            share = (1 - abs(u - i)) * (1 - abs(v - j)) * (1 - abs(w - k))
            histograms[patch, (i * _HUES + j) * _SHADES + k] += weight * share
