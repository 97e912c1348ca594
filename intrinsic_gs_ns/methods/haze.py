"""The space that an object takes up, and its haze: what belongs with it, but would smear far outside."""

from dataclasses import dataclass, replace

import numpy as np

from ..scene import Gaussians
from ..scene.framing import bulk

_CELLS, _MARGIN = 28, 4
"""Cells along an object's diagonal, and around it."""
_SAMPLE = 3000
_BODY_SHARE = 0.985
"""The fullest cells that hold this share of what shows are the object's surface."""
_REACH, _OUTSIDE = 1.6, 0.3
"""A Gaussian is haze if this share of the ends of its axes, at so many standard deviations, lies outside."""
_INNER = np.s_[2:-2, 2:-2, 2:-2]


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
        x, y, z = (
            np.minimum(np.maximum((points[..., axis] - start) / self.cell, 0), count - 1).astype(np.int32)
            for axis, (start, count) in enumerate(zip(self.corner, self.filled.shape, strict=True))
        )
        return (x * self.filled.shape[1] + y) * self.filled.shape[2] + z

    def holds(self, points: np.ndarray) -> np.ndarray:
        return self.filled.take(self.cells(points))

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
    low, high = bulk(gaussians.means.take(rows[drawn], axis=0), 0.004)
    repeats = np.bincount(drawn)
    sample, repeats = gaussians.take(rows[np.flatnonzero(repeats)]), repeats[repeats > 0]
    scales = np.maximum(sample.scales, 1e-30)
    longest = np.maximum(np.maximum(scales[:, 0], scales[:, 1]), scales[:, 2])
    # A sparse object is known only as finely as its Gaussians are large.
    cell = max(float(np.linalg.norm(high - low)) / _CELLS, 0.7 * float(np.sort(longest)[len(longest) // 2]))
    shape = tuple(((high - low) / cell).astype(int) + 2 * _MARGIN + 1)
    volume = Volume(low - _MARGIN * cell, cell, np.zeros(shape, bool))
    axes = sample.axes() * np.minimum(1, cell / scales)[:, None]
    probes = np.concatenate([sample.means[None], _axis_ends(sample.means, axes)])
    # What is large and faint is no evidence of a surface.
    masses = repeats * np.minimum(1, cell / longest) * np.sqrt(sample.opacities + 1e-9)
    held = np.bincount(volume.cells(probes).ravel(), np.tile(masses, len(probes)), volume.filled.size)
    ranked = np.sort(held[held > 0])
    least = ranked[np.searchsorted(np.cumsum(ranked), (1 - _BODY_SHARE) * ranked.sum())]
    surface = (held >= least).reshape(shape)[_INNER]
    enclosed = np.zeros(surface.shape, np.uint8)
    for axis in range(3):
        along = surface.swapaxes(0, axis)
        enclosed.swapaxes(0, axis)[:] += (
            np.logical_or.accumulate(along) & np.logical_or.accumulate(along[::-1])[::-1]
        )
    volume.filled[_INNER] = enclosed >= 2
    return volume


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
    haze[large] = (~volume.holds(_axis_ends(few.means, _REACH * few.axes()))).mean(axis=0) > _OUTSIDE
    return haze if haze.mean() < 0.9 else np.zeros_like(haze)


def _axis_ends(means: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(6, N, 3)"""
    halves = np.ascontiguousarray(axes.transpose(2, 0, 1))
    return np.concatenate([means + halves, means - halves])
