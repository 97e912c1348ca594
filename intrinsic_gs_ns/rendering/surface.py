"""The surface that a camera sees, which the default method reads its evidence from."""

from dataclasses import dataclass

import numpy as np

from ..scene import Camera, Gaussians, RasterRules
from .compositing import survey_tiles
from .cpu_frame import CpuFrame
from .projection import DEPTH, X, Y

_MIN_PIXELS = 0.02


@dataclass(frozen=True, eq=False)
class Surface:
    camera: Camera
    colour: np.ndarray
    """(H, W, 3) uint8, from the base colours, so that highlights leave no mark."""
    inverse_depth: np.ndarray
    """(H, W) float32, where each ray is 30% to 70% spent, and 0 where it is not half spent."""
    rows: np.ndarray
    """(H, W) int32: the Gaussian with the most weight, or -1 where there is no surface."""
    seen_rows: np.ndarray
    """(M,) the Gaussians that show at all."""
    seen_pixels: np.ndarray
    """(M,) float32: the blend weight of each."""
    seen_at: np.ndarray
    """(M, 3) float32: each centre's pixel coordinates and depth."""


def survey(
    gaussians: Gaussians, camera: Camera, rules: RasterRules, among: np.ndarray | None = None
) -> Surface:
    """Always on the CPU: gsplat's released kernels give neither the leading Gaussian nor a median depth."""
    frame = CpuFrame(gaussians, camera, rules, among)
    colour = np.empty((*frame.size, 3), np.uint8)
    inverse_depth, rows = np.empty(frame.size, np.float32), np.empty(frame.size, np.int32)
    sums = np.zeros(len(frame.tiles.entries), np.float32)
    frame.composite(survey_tiles, frame.rows, gaussians.colours, colour, inverse_depth, rows, sums)
    pixels = np.bincount(frame.tiles.entries, sums, len(frame.rows))
    seen = np.flatnonzero(pixels > _MIN_PIXELS)
    seen_at = frame.tiles.splats.take(seen, axis=0)[:, [X, Y, DEPTH]].copy()
    return Surface(
        frame.camera, colour, inverse_depth, rows, frame.rows[seen], pixels[seen].astype(np.float32), seen_at
    )
