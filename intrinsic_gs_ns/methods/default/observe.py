"""What the views tell of each Gaussian."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...files.spool import Spool
from ...rendering import open_frame
from ...rendering.blocks import Blocks
from ...rendering.surface import Surface, survey
from ...rendering.viewpoints import View
from ...scene import Gaussians, RasterRules
from ...threads import stream_threads, vector_kernel
from . import constants as c
from .sums import sum_by

_VIEWS_IN_MEMORY = 200
"""Each takes over a megabyte, and ten million Gaussians get a thousand."""


@dataclass(frozen=True, eq=False)
class Observation:
    """The M Gaussians that make up the visible surface."""

    surfaces: Spool[Surface]
    rows: np.ndarray
    """(M,) ascending."""
    pixels: np.ndarray
    """(M,) blend weight, summed over the views."""
    colours: np.ndarray
    """(M, 3) what the views show where it lies, which is steadier than a half-hidden Gaussian's own."""
    normals: np.ndarray
    """(M, 3) of the rendered surface, facing the cameras. They are short where the views disagree."""
    log_footprints: np.ndarray
    """(M,) the logarithm of a pixel's width there: nothing finer was seen."""
    areas: np.ndarray
    """(M,) the surface that it makes up, however many views show it."""
    visibility: np.ndarray
    """(N,) the same for every Gaussian."""


def observe(
    gaussians: Gaussians, blocks: Blocks, views: list[View], rules: RasterRules, device: str = "cpu"
) -> Observation:
    def look(view: View) -> tuple[Surface, np.ndarray, np.ndarray]:
        drawn = blocks.rows(view.blocks, view.counts)
        coarse = replace(rules, near=view.near, min_alpha=c.LEAST_ALPHA)
        surface, seen = survey(open_frame(gaussians, view.camera, coarse, device, drawn))
        camera = surface.camera
        samples = np.empty((len(seen.rows), 9), np.float32)
        lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy], np.float64)
        rotation = np.ascontiguousarray(camera.world_to_camera[:3, :3], np.float64)
        _sample(seen.centres, seen.pixels, surface.colour, surface.inverse_depth, lens, rotation, samples)
        return surface, seen.rows, samples

    surfaces, sums = Spool[Surface](_VIEWS_IN_MEMORY), np.zeros((len(gaussians), 9), np.float32)
    for surface, rows, samples in stream_threads(look, views):
        surfaces.append(surface)
        sum_by(rows, samples, into=sums)
    rows = np.flatnonzero((sums[:, 0] > c.LEAST_PIXELS) & (gaussians.opacities > c.LEAST_OPACITY))
    pixels = sums[rows, 0]
    means = sums.take(rows, axis=0)[:, 1:8] / pixels[:, None]
    # What was only glimpsed counts for less.
    areas = sums[:, 8] / (sums[:, 0] + 1)
    return Observation(surfaces, rows, pixels, means[:, :3], means[:, 3:6], means[:, 6], areas[rows], areas)


@vector_kernel
def _sample(
    seen_at: np.ndarray,
    pixels: np.ndarray,
    colour: np.ndarray,
    inverse_depth: np.ndarray,
    lens: np.ndarray,
    rotation: np.ndarray,
    samples: np.ndarray,
) -> None:
    """For each splat: its weight, then that times colour, normal, log footprint and area."""
    fx, fy, cx, cy = lens[0], lens[1], lens[2], lens[3]
    height, width = inverse_depth.shape
    for splat in range(len(pixels)):
        x, y = int(min(max(seen_at[splat, 0], 0), width - 1)), int(min(max(seen_at[splat, 1], 0), height - 1))
        left, right, above, below = (
            max(x - 1, 0),
            min(x + 1, width - 1),
            max(y - 1, 0),
            min(y + 1, height - 1),
        )
        far_left, far_right = max(x - 2, 0), min(x + 2, width - 1)
        far_above, far_below = max(y - 2, 0), min(y + 2, height - 1)
        slope_x = inverse_depth[y, far_right] - inverse_depth[y, far_left]
        slope_x += (
            inverse_depth[above, right]
            + inverse_depth[below, right]
            - inverse_depth[above, left]
            - inverse_depth[below, left]
        )
        slope_y = inverse_depth[far_below, x] - inverse_depth[far_above, x]
        slope_y += (
            inverse_depth[below, left]
            + inverse_depth[below, right]
            - inverse_depth[above, left]
            - inverse_depth[above, right]
        )
        # Inverse depth is linear over a plane, and its coefficients are the plane's normal.
        nx, ny = slope_x / 8 * fx, slope_y / 8 * fy
        nz = inverse_depth[y, x] - nx * (x + 0.5 - cx) / fx - ny * (y + 0.5 - cy) / fy
        weight = pixels[splat]
        towards = -weight / (math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-30)
        samples[splat, 0] = weight
        for axis in range(3):
            samples[splat, 1 + axis] = weight * colour[y, x, axis] / 255
            samples[splat, 4 + axis] = towards * (
                nx * rotation[0, axis] + ny * rotation[1, axis] + nz * rotation[2, axis]
            )
        samples[splat, 7] = weight * math.log(seen_at[splat, 2] / fx)
        samples[splat, 8] = (weight * seen_at[splat, 2] / fx) ** 2
