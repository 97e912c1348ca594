"""The space that an object takes up, and its haze: what belongs with it, but would smear far outside."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..scene import Gaussians

_CELLS, _MARGIN = 28, 4
"""Cells along an object's diagonal, and around it."""
_SAMPLE = 3000
_BODY_SHARE = 0.985
"""The fullest cells that hold this share of what shows are the object's surface."""
_REACH, _OUTSIDE = 1.6, 0.3
"""A Gaussian is haze if this share of the ends of its axes, at so many standard deviations, lies outside."""
_ENDS = np.r_[np.eye(3), -np.eye(3)].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Volume:
    """A grid of the cells that an object's visible surface fills or encloses. The outermost stay empty."""

    corner: np.ndarray
    cell: float
    filled: np.ndarray

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.corner, self.corner + self.cell * np.array(self.filled.shape)

    def cells(self, points: np.ndarray) -> np.ndarray:
        """The flat index of each of (..., 3) points."""
        shape = self.filled.shape
        places = np.clip((points - self.corner) / self.cell, 0, np.array(shape, np.float32) - 1).astype(
            np.intp
        )
        return (places[..., 0] * shape[1] + places[..., 1]) * shape[2] + places[..., 2]

    def holds(self, points: np.ndarray) -> np.ndarray:
        return self.filled.ravel()[self.cells(points)]

    def widened(self, cells: int) -> Volume:
        grown = self.filled.copy()
        for _ in range(cells):
            last = grown.copy()
            for axis in range(3):
                source, target = last.swapaxes(0, axis), grown.swapaxes(0, axis)
                target[2:-1] |= source[1:-2]
                target[1:-2] |= source[2:-1]
        return replace(self, filled=grown)


def find_volume(gaussians: Gaussians, rows: np.ndarray, weights: np.ndarray) -> Volume:
    """Of the object in these rows. `weights` tells how much each shows."""
    totals, count = np.cumsum(weights + 1e-12, dtype=np.float64), min(_SAMPLE, 4 * len(rows))
    drawn = np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
    low, high = np.quantile(gaussians.means[rows[drawn]], [0.004, 0.996], axis=0).astype(
        gaussians.means.dtype
    )
    drawn, repeats = np.unique(drawn, return_counts=True)
    sample = gaussians.take(rows[drawn])
    scales = sample.scales.clip(1e-30)
    # A sparse object is known only as finely as its Gaussians are large.
    cell = max(float(np.linalg.norm(high - low)) / _CELLS, 0.7 * float(np.median(scales.max(axis=1))))
    shape = tuple(((high - low) / cell).astype(int) + 2 * _MARGIN + 1)
    volume = Volume(low - _MARGIN * cell, cell, np.empty(shape, bool))
    axes = sample.axes() * np.minimum(1, cell / scales)[:, None]
    probes = np.concatenate([sample.means[:, None], _axis_ends(sample.means, axes)], axis=1)
    # What is large and faint is no evidence of a surface.
    masses = repeats * np.minimum(1, cell / scales.max(axis=1)) * np.sqrt(sample.opacities + 1e-9)
    held = np.bincount(volume.cells(probes).ravel(), masses.repeat(probes.shape[1]), volume.filled.size)
    ranked = np.sort(held[held > 0])
    least = ranked[np.searchsorted(np.cumsum(ranked), (1 - _BODY_SHARE) * ranked.sum())]
    surface, enclosed = np.pad((held >= least).reshape(shape)[2:-2, 2:-2, 2:-2], 2), np.zeros(shape, np.uint8)
    for axis in range(3):
        before, after = (np.logical_or.accumulate(way, axis) for way in (surface, np.flip(surface, axis)))
        enclosed += before & np.flip(after, axis)
    return replace(volume, filled=enclosed >= 2)


def find_haze(gaussians: Gaussians, visibility: np.ndarray | None) -> np.ndarray:
    """(N,) bool, for the Gaussians of one object and their (N,) `Grouping.visibility`."""
    rows = np.flatnonzero(gaussians.usable)
    haze = np.zeros(len(gaussians), bool)
    if not len(rows):
        return haze
    weights = (gaussians.opacities if visibility is None else visibility)[rows]
    volume = find_volume(gaussians, rows, weights).widened(1)
    haze[rows] = ~volume.holds(gaussians.means.take(rows, axis=0))
    x, y, z = gaussians.scales.T
    large = np.flatnonzero((np.maximum(np.maximum(x, y), z) > volume.cell / 2) & gaussians.usable & ~haze)
    few = gaussians.take(large)
    haze[large] = (~volume.holds(_axis_ends(few.means, _REACH * few.axes()))).mean(axis=1) > _OUTSIDE
    return haze if haze.mean() < 0.9 else np.zeros_like(haze)


def _axis_ends(means: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(N, 6, 3)"""
    return means[:, None] + _ENDS @ axes.transpose(0, 2, 1)
