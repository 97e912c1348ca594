"""The surface that a camera sees, which the default method reads its evidence from."""

from dataclasses import dataclass
from typing import NamedTuple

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
    fronts: np.ndarray
    """(H, W) the same for the Gaussian at which a fifth of the ray is spent."""
    shown_rows: np.ndarray
    """(K,) int32: each Gaussian, once for each tile in which it shows."""
    shown_pixels: np.ndarray
    """(K,) float32: its blend weight in that tile."""
    shown_at: np.ndarray
    """(K,) unsigned: the flat pixel at that weight's centroid. A Gaussian's own centre may be hidden."""


class Sightings(NamedTuple):
    """The M Gaussians that show in a view."""

    rows: np.ndarray
    pixels: np.ndarray
    """(M,) float32: the blend weight of each."""
    centres: np.ndarray
    """(M, 3) float32: pixel coordinates and depth."""


def survey(
    gaussians: Gaussians, camera: Camera, rules: RasterRules, among: np.ndarray | None = None
) -> tuple[Surface, Sightings]:
    """Always on the CPU: gsplat's released kernels give neither the leading Gaussian nor a median depth."""
    frame = CpuFrame(gaussians, camera, rules, among)
    colour, entries = np.empty((*frame.size, 3), np.uint8), frame.tiles.entries
    inverse_depth, rows = np.empty(frame.size, np.float32), np.empty((2, *frame.size), np.int32)
    sums, spots = np.zeros(len(entries), np.float32), np.empty(len(entries), np.int32)
    frame.composite(survey_tiles, frame.rows, gaussians.colours, colour, inverse_depth, rows, sums, spots)
    pixels = np.bincount(entries, sums, len(frame.rows))
    shown, seen = np.flatnonzero(sums > _MIN_PIXELS), np.flatnonzero(pixels > _MIN_PIXELS)
    shown_at = spots[shown].astype(np.min_scalar_type(inverse_depth.size))
    centres = frame.tiles.splats.take(seen, axis=0)[:, [X, Y, DEPTH]].copy()
    return (
        Surface(
            frame.camera,
            colour,
            inverse_depth,
            rows[0],
            rows[1],
            frame.rows[entries[shown]],
            sums[shown],
            shown_at,
        ),
        Sightings(frame.rows[seen], pixels[seen].astype(np.float32), centres),
    )
