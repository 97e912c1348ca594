"""The surface that a camera sees, which the default method reads its evidence from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..scene import Camera
from .frame import Frame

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


def survey(frame: Frame) -> tuple[Surface, Sightings]:
    colour, inverse_depth, (leads, fronts), rows, centres, entries, sums, spots = frame.trace()
    pixels = np.bincount(entries, sums, len(rows))
    shown, seen = np.flatnonzero(sums > _MIN_PIXELS), np.flatnonzero(pixels > _MIN_PIXELS)
    shown_at = spots[shown].astype(np.min_scalar_type(inverse_depth.size))
    return (
        Surface(
            frame.camera, colour, inverse_depth, leads, fronts, rows[entries[shown]], sums[shown], shown_at
        ),
        Sightings(rows[seen], pixels[seen].astype(np.float32), centres.take(seen, axis=0)),
    )
