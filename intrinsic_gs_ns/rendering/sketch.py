"""A few enlarged Gaussians that block light as a whole scene does, for trying many cameras quickly."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..scene import Camera, Gaussians, RasterRules
from ..scene.framing import robust_bounds, without_remote
from . import open_frame

_RULES = RasterRules(near=1e-4, antialiased=True)
"""Antialiased, or a thumbnail's blur would make specks opaque."""
_POOL, _TARGETS = 100_000, 3000
_THUMBNAIL = 48
_RESOLVED_AREA = 12.0
"""Square pixels at which a Gaussian is best seen: smaller ones blur together, larger ones waste the view."""


@dataclass(frozen=True)
class Sketch:
    """Lengths count from `centre`, in units of `radius`."""

    centre: np.ndarray
    radius: float
    gaussians: Gaussians
    areas: np.ndarray
    """What each stand-in covers."""
    true_areas: np.ndarray
    """What each covered before it was enlarged."""
    targets: np.ndarray
    """An even sample of the scene's positions."""
    target_areas: np.ndarray

    @cached_property
    def typical_area(self) -> float:
        return float(np.median(self.target_areas))

    def depths(self, camera: Camera) -> np.ndarray:
        """(H, W), infinite where nothing is in view."""
        frame = open_frame(self.gaussians, camera, _RULES)
        return np.where(frame.label_map(np.ones(len(self.areas), int)), frame.depth(), np.inf)


def draw_sketch(gaussians: Gaussians, seed: int) -> Sketch:
    random = np.random.default_rng(seed)
    centre, radius = robust_bounds(gaussians)
    rows = np.flatnonzero(gaussians.usable)
    drawn = rows if len(rows) <= _POOL else np.sort(random.choice(rows, _POOL))
    pool = without_remote(gaussians.diffuse().take(drawn))
    means = ((pool.means - centre) / radius).astype(np.float32)
    x, y, z = pool.scales.T.astype(np.float64) / radius
    opacities = pool.opacities.astype(np.float64) + 1e-6
    areas = np.pi * np.sqrt((x * y) ** 2 + (y * z) ** 2 + (z * x) ** 2) * opacities + 1e-20
    # Large Gaussians block the most, so they are kept more often and then stand for fewer.
    chances = np.minimum(np.sqrt(areas) / np.sqrt(areas).sum() * np.clip(len(rows) / 30, 12_000, 30_000), 1)
    kept = np.flatnonzero(random.random(len(pool)) < chances)
    stands_for = len(rows) / len(drawn) / chances[kept]
    few = pool.take(kept)
    # Growing every axis would thicken walls, so the thinnest stays as it is.
    grows = np.arange(3) != few.log_scales.argmin(axis=1)[:, None]
    log_scales = few.log_scales - np.log(radius) + grows * np.log(stands_for)[:, None] / 2
    even = random.choice(len(pool), _TARGETS, p=opacities / opacities.sum())
    few = replace(few, means=means[kept], log_scales=log_scales)
    return Sketch(centre, radius, few, areas[kept] * stands_for, areas[kept], means[even], areas[even])


def detail_seen(sketch: Sketch, camera: Camera) -> np.ndarray:
    """For each stand-in, how many of the Gaussians that it stands for this view would resolve."""
    pixels = (
        open_frame(sketch.gaussians, camera.within(_THUMBNAIL), _RULES).weights()
        * (camera.width / _THUMBNAIL) ** 2
    )
    depths = sketch.gaussians.means @ camera.world_to_camera[2, :3] + camera.world_to_camera[2, 3]
    magnified = camera.fx**2 / np.maximum(depths, 1e-6) ** 2
    each = sketch.true_areas * magnified
    # The sketch has gaps that the scene has not, so what is only glimpsed counts for little.
    exposure = np.minimum(pixels / (sketch.areas * magnified), 1)
    # Trainers refine what the photographs saw. Coarse Gaussians are the backs of walls.
    fineness = 1 / (1 + sketch.true_areas / (3 * sketch.typical_area))
    return (exposure * fineness * pixels * each / (each + 2) / (each + _RESOLVED_AREA)).astype(np.float32)
