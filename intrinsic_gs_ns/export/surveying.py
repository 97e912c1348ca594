"""A surface as its Gaussians draw it on a plane's map: its height, its picture, and what stands on it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from ..scene import Gaussians
from .planes import CELLS, PlaneMap
from .quilting import smooth

# Lengths are in the map's cells, of which the object is about 70 wide.
_THINNEST, THICKEST, _STEEPEST = 0.7, 4.0, 0.25
_DEEP = 35.0
"""A glossy or plain surface is partly drawn by Gaussians that lie well under it."""
LOW = 20.0
"""No camera sees the surface well under parts of the object that are lower than this."""
STANDING = 8.0
"""What comes this close to the surface stands on it."""
RIM, RING, LONGEST_SHADOW = 3, 12, 45
COVERED = 0.3
"""The alpha from which a cell counts as part of the surface."""


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What is near a removed object."""

    gaussians: Gaussians
    labels: np.ndarray
    """(N,) the object of each, or 0 for the background."""
    gone: np.ndarray
    """(N,) bool: removed with another object, whose own hole and shadow are no example to copy."""
    wide: Gaussians
    """Those of the whole scene that are wide enough to show through a surface as a colour."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A plane as its Gaussians draw it. Maps are (CELLS, CELLS), and the rest has an entry for each row."""

    rows: np.ndarray
    """Its own rows among the surroundings."""
    gaussians: Gaussians
    cells: np.ndarray
    heights: np.ndarray
    """Over `level`."""
    level: np.ndarray
    """The map of its height over the plane, since real ground is uneven."""
    thickness: float
    picture: np.ndarray
    alpha: np.ndarray
    covered: np.ndarray
    sunken: np.ndarray
    """The map of where it is missing, and a lower surface shows instead."""
    flat: np.ndarray
    standing: np.ndarray
    """The map of where other things rise from it."""
    risen: np.ndarray
    """The rows of the surroundings that lie just over it, and belong to no other object."""
    risen_cells: np.ndarray


def within_reach(located: np.ndarray) -> np.ndarray:
    """Which of (N, 3) places on a map bear on its surface. A wide Gaussian may draw it from outside."""
    x, y, height = located.T
    return (
        (np.maximum(np.abs(x - CELLS / 2), np.abs(y - CELLS / 2)) < 0.6 * CELLS)
        & (height > -_DEEP)
        & (height < LOW)
    )


def survey(plane: PlaneMap, around: Surroundings, distance: np.ndarray) -> Surface:
    """`distance` is the map of how far each cell is from the removed object's footprint."""
    at = plane.locate(around.gaussians.means)
    rows = np.flatnonzero(within_reach(at))
    heights, labels, kept = at[rows, 2], around.labels[rows], ~around.gone[rows]
    cells = at[rows, :2].clip(0, CELLS - 1).astype(int) @ [1, CELLS]
    weights, layer = np.zeros(len(rows)), around.gaussians.diffuse().take(rows[kept])
    relief, level, thickness, weights[kept] = _level(plane, layer, heights[kept], cells[kept], distance)
    heights = heights - level.flat[cells]
    # A pencil lies as low as the floor's own Gaussians, but is neither copied nor replaced.
    areas = np.bincount(labels, weights * (distance.flat[cells] < LONGEST_SHADOW))
    is_own = kept & ((labels == 0) | (areas[labels] > 0.25 * areas.sum()))
    own = np.flatnonzero(is_own & (heights < 1.5 * thickness))
    rises = (heights > np.where(is_own, 1.5 * thickness, -thickness)) & (heights < thickness + STANDING)
    risen = np.flatnonzero(is_own & (heights >= 1.5 * thickness) & (heights < thickness + STANDING))
    gaussians = around.gaussians.take(rows[own])
    picture, alpha = plane.draw(gaussians)
    # Trainers leave surfaces translucent where whatever lies under them gives the right colour.
    deep = np.flatnonzero(plane.locate(around.wide.means)[:, 2] < -_DEEP)
    under, under_alpha = plane.draw(around.wide.take(deep))
    share = (1 - alpha) * under_alpha
    picture += (under - picture) * (share / np.maximum(alpha + share, 1e-6))[..., None]
    top_alpha = plane.draw(gaussians.take(np.flatnonzero(heights[own] > -2 * THICKEST)))[1]
    return Surface(
        rows=rows[own],
        gaussians=gaussians,
        cells=cells[own],
        heights=heights[own],
        level=level,
        thickness=thickness,
        picture=picture,
        alpha=alpha,
        covered=(cv2.blur(alpha, (3, 3)) > COVERED) & (cv2.blur(top_alpha, (7, 7)) > 0.1),
        sunken=(cv2.blur(alpha, (3, 3)) > 0.7) & (cv2.blur(top_alpha, (3, 3)) < 0.1),
        flat=np.hypot(*np.gradient(relief)) < _STEEPEST,
        standing=plane.outline(around.gaussians.take(rows[rises])),
        risen=rows[risen],
        risen_cells=cells[risen],
    )


def _level(
    plane: PlaneMap, gaussians: Gaussians, heights: np.ndarray, cells: np.ndarray, distance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """Where the surface is seen from above, which is not where most of its Gaussians lie.

    Gives the map of seen heights, the same without what stands out, how far the Gaussians stray from that,
    and how much of the surface each draws.
    """
    outside, layer = distance > RIM, np.flatnonzero(np.abs(heights) < 0.75 * LOW)
    shown = plane.view(gaussians.take(layer)).weights(outside & (distance < 2 * RING))
    shown *= np.exp(-((heights[layer] / STANDING) ** 2))  # or the top of a nearby book could win
    counts, edges = np.histogram(heights[layer], np.arange(-LOW, LOW), weights=shown)
    top = edges[ndimage.gaussian_filter1d(counts, 2).argmax()] + 0.5
    layer = np.flatnonzero(np.abs(heights - top) < 2 * THICKEST)
    frame, weights = plane.view(gaussians.take(layer)), np.zeros(len(heights))
    weights[layer] = frame.weights(outside)
    sums, _, alpha = np.split(frame.blend(np.repeat(heights[layer, None], 3, axis=1)), [1, 3], axis=2)
    relief = smooth(sums / np.maximum(alpha, 1e-6), alpha[..., 0], 3)[..., 0]
    level, thickness = np.full((CELLS, CELLS), top), THICKEST
    for _ in range(2):
        trust = alpha[..., 0] * outside * (np.abs(relief - level) < thickness)
        level = smooth(relief[..., None], trust, 10)[..., 0]
        strays = np.abs(heights - level.flat[cells])
        close = weights * (strays < thickness)
        thickness = float(np.clip(3 * (close @ strays) / max(close.sum(), 1e-9), _THINNEST, THICKEST))
    return relief, level, thickness, close
