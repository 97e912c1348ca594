"""The surface that a camera sees, which the default method reads its evidence from."""

from dataclasses import dataclass

import numpy as np

from ..scene import Camera, Gaussians, RasterRules
from .compositing import survey_tiles
from .cpu_frame import CpuFrame


@dataclass(frozen=True, eq=False)
class Surface:
    camera: Camera
    colour: np.ndarray
    """(H, W, 3) float32, from the base colours, so that highlights leave no mark."""
    nearness: np.ndarray
    """(H, W) float32 inverse depth where each ray is 30% to 70% spent, and 0 where it is not half spent."""
    rows: np.ndarray
    """(H, W) int32: the Gaussian with the most weight, or -1 where there is no surface."""
    seen_rows: np.ndarray
    """(M,) the Gaussians in view."""
    seen_weights: np.ndarray
    """(M,) float32: the blend weight of each, in pixels."""


def survey(gaussians: Gaussians, camera: Camera, rules: RasterRules) -> Surface:
    """Always on the CPU: gsplat's released kernels give neither the leading Gaussian nor a median depth."""
    frame = CpuFrame(gaussians, camera, rules)
    tiles = frame.tiles
    image, sums = np.empty((*frame.size, 6), np.float32), np.zeros(len(tiles.entries), np.float32)
    frame.composite(survey_tiles, gaussians.colours.take(frame.rows, axis=0), image, sums)
    alpha = image[..., 3]
    nearness = image[..., 4] / (np.clip(alpha, 0.5, 0.7) - 0.3)
    solid = (alpha > 0.5) & (nearness > 0)
    lines, columns = np.ogrid[: frame.size[0], : frame.size[1]]
    entries = tiles.starts[lines // 16 * tiles.across + columns // 16] + image[..., 5].astype(np.int64)
    rows = np.full(frame.size, -1, np.int32)
    rows[solid] = frame.rows[tiles.entries[entries[solid]]]
    weights = np.bincount(tiles.entries, sums, len(frame.rows)).astype(np.float32)
    return Surface(frame.camera, image[..., :3].copy(), nearness * solid, rows, frame.rows, weights)
