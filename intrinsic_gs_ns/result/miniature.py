"""A few of a result's Gaussians, enlarged to cover what all of them do, to draw small pictures quickly."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..rendering import Frame, open_frame
from ..scene import Camera, Gaussians, RasterRules, Scene
from ..scene.rotations import upright_axes
from .segmentation import Segmentation

_OPAQUE = 0.7
"""A faint Gaussian that stands for others is made this opaque before it is enlarged, which would blur it."""
_LEAST_ALPHA = 0.04
"""Drawing each Gaussian only out to this opacity saves a third of the time, and hardly shows."""
_NEAR = 0.1
"""The farthest near plane, in typical distances from the camera."""


@dataclass(frozen=True, eq=False)
class Miniature:
    result: Segmentation
    rows: np.ndarray
    """(M,) the input row of each Gaussian."""
    gaussians: Gaussians
    counts: np.ndarray
    """(M,) how many Gaussians each stands for."""

    @staticmethod
    def of(result: Segmentation, rows: np.ndarray | None, count: int, time: float | None = None) -> Miniature:
        """About `count` of these rows at most. The default is all that are not deleted."""
        rows = np.flatnonzero(~result.edited.deleted) if rows is None else rows
        return Miniature.sample(result, result.scene.at(time), rows, count)

    @staticmethod
    def sample(result: Segmentation, gaussians: Gaussians, rows: np.ndarray, count: int) -> Miniature:
        """`gaussians` is the whole scene at some time."""
        if len(rows) == len(gaussians) <= count and gaussians.usable.all():
            return Miniature(result, rows, gaussians, np.ones(len(rows), np.float32))
        kept, chances = _sample(gaussians, rows, count)
        few = gaussians.diffuse().take(rows[kept])
        usable = np.flatnonzero(few.usable)
        counts = 1 / chances[usable]
        return Miniature(result, rows[kept[usable]], _enlarged(few.take(usable), counts), counts)

    def thinned(self, count: int) -> Miniature:
        kept, chances = _sample(self.gaussians, np.arange(len(self.rows)), count)
        few = self.take(kept)
        return replace(few, gaussians=_enlarged(few.gaussians, 1 / chances), counts=few.counts / chances)

    def take(self, kept: np.ndarray) -> Miniature:
        return Miniature(self.result, self.rows[kept], self.gaussians.take(kept), self.counts[kept])

    @cached_property
    def labels(self) -> np.ndarray:
        return self.result.labels[self.rows]

    @cached_property
    def is_object(self) -> np.ndarray:
        """(M,) bool: neither background nor floater. In a scene with no objects, everything counts."""
        ids = [entry.id for entry in self.result.objects if entry.kind == "object"]
        found = np.isin(self.labels, ids)
        return found if found.any() else ~found

    @cached_property
    def axes(self) -> np.ndarray:
        """(3, 3): two level directions, and up."""
        return upright_axes(np.asarray(self.result.up, np.float64))

    @cached_property
    def points(self) -> np.ndarray:
        """(M, 3) centres along `axes`."""
        return self.gaussians.means @ self.axes.T

    @cached_property
    def typical_size(self) -> float:
        """The median of the longest standard deviations."""
        longest = np.sort(self.gaussians.log_scales[:1000].T.copy().max(axis=0))
        return float(np.exp(longest[len(longest) // 2]))

    def frame(self, camera: Camera) -> Frame:
        rules = fitted_rules(self.result.scene, camera, self.gaussians)
        return open_frame(self.gaussians, camera, replace(rules, min_alpha=_LEAST_ALPHA))


def fitted_rules(scene: Scene, camera: Camera, gaussians: Gaussians) -> RasterRules:
    """A trainer's near plane is in its own units, and would hide the whole of a small or shrunken thing."""
    distances = np.linalg.norm(gaussians.means[:: len(gaussians) // 100 + 1] - camera.position, axis=1)
    distances = np.sort(distances[np.isfinite(distances)])
    typical = float(distances[len(distances) // 2]) if len(distances) else np.inf
    return replace(scene.rules, near=min(scene.rules.near, _NEAR * typical))


def _sample(gaussians: Gaussians, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions in `rows`, and the chance that each had. Gaussians that cover more are kept more often."""
    if len(rows) <= count:
        return np.arange(len(rows)), np.ones(len(rows), np.float32)
    with np.errstate(all="ignore"):  # unusable rows are dropped afterwards
        x, y, z = gaussians.log_scales.take(rows, axis=0).T
        log_cover = x + y + z - np.minimum(np.minimum(x, y), z)
        log_cover += np.minimum(gaussians.opacity_logits.take(rows), 0)
        log_cover = np.nan_to_num(log_cover, nan=-1e4)
        # The cap keeps a few huge Gaussians, such as a sky, from using up the count.
        widths = np.exp(np.minimum(log_cover - np.quantile(log_cover[:: len(rows) // count], 0.95), 0) / 2)
    chances = np.minimum(widths * (count / widths.sum()), 1)
    kept = np.flatnonzero(np.random.default_rng(0).random(len(rows), np.float32) < chances)
    return kept, chances[kept]


def _enlarged(gaussians: Gaussians, counts: np.ndarray) -> Gaussians:
    """Each with `counts` times its opacity times area. The thinnest axis stays, so that walls stay thin."""
    if not (counts > 1).any():
        return gaussians
    before = gaussians.opacities.clip(1e-6, 1 - 1e-6)
    opacities = np.maximum(before, np.minimum(before * counts, _OPAQUE))
    growth = np.maximum(counts * before / opacities, 1)
    x, y, z = gaussians.log_scales.T
    low, high = np.minimum(np.minimum(x, y), z), np.maximum(np.maximum(x, y), z)
    # In units of the longest axis, both wide variances gain v, with (1 + v)(middle + v) = growth^2 middle.
    middle = np.exp(2 * np.maximum(x + y + z - low - 2 * high, -8))
    gain = np.sqrt((1 - middle) ** 2 / 4 + growth**2 * middle) - (1 + middle) / 2
    variances = np.exp(2 * np.maximum(gaussians.log_scales - high[:, None], -8))
    is_wide = np.arange(3) != gaussians.log_scales.argmin(axis=1)[:, None]
    log_scales = high[:, None] + np.log(variances + is_wide * np.maximum(gain, 0)[:, None]) / 2
    return replace(gaussians, log_scales=log_scales, opacity_logits=np.log(opacities / (1 - opacities)))
