"""One hole in one surface: where it and its shadow lie, and the Gaussians that cover them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage

from ..scene import SH_C0, Gaussians
from ..scene.rotations import matrices_to_quats
from .planes import CELLS, PlaneMap
from .quilting import Quilt, distance_from, quilt, smooth
from .surveying import (
    COVERED,
    LONGEST_SHADOW,
    LOW,
    RIM,
    RING,
    STANDING,
    THICKEST,
    Surface,
    Surroundings,
    survey,
)

# Lengths are in the map's cells.
_WIDEST_COPY, _LONGEST_COPY = 7.0, 20.0
"""A larger Gaussian would smear beyond its piece. Long ones draw grain and joints, which go on anyway."""
_LEVEL = np.cos(np.radians(15))
_SHADE, _DETAIL = 0.88, 0.2
_BACKING_STEP = 2


@dataclass(frozen=True, eq=False)
class Patch:
    gaussians: Gaussians
    sources: np.ndarray
    """(M,) the row of the surroundings that each new Gaussian is copied from."""
    replaced: np.ndarray
    """The rows of the surroundings that it takes the place of."""


def patch_hole(plane: PlaneMap, body: Gaussians, around: Surroundings, up: np.ndarray) -> Patch | None:
    """Cover what `body` hid of the plane. None if no surface lies around it there, or there is no need.

    A level surface always has a contact shadow. A wall is left alone unless it has a hole.
    """
    cosine = abs(plane.axes[2] @ up)
    is_level, is_wall = cosine > _LEVEL, cosine < 0.2
    heights = plane.locate(body.means)[:, 2]
    footprint, contact = _footprints(plane, body, heights)
    distance = distance_from(footprint)
    surface = survey(plane, around, distance)
    free = distance_from(surface.standing) > RIM
    clear, ring = surface.covered & free, (distance > RIM) & (distance < RIM + RING)
    # Clutter and roofs offer slanting planes, so one of those must be seen on most sides.
    of_ring, of_free = (0.12, 0.3) if is_level else (0.25 if is_wall else 0.6, 0.4)
    least = max(of_ring * ring.sum(), of_free * (ring & free).sum())
    if (ring & clear & surface.flat).sum() <= least:
        return None
    near = distance < LONGEST_SHADOW
    seen = ndimage.binary_opening(surface.covered & near, iterations=2)
    if np.mean(_over_lower_ground(surface, seen, distance)[footprint]) > 0.5:
        return None
    # The surface may end under the object, as a table does under an overhang, unless a wall hems it in.
    extent = _hull(seen | contact & _hull(seen | surface.standing & near))
    solidity = surface.alpha / np.median(surface.alpha[clear & near])
    is_thin = ~surface.covered | (solidity < 0.6)
    if is_wall and (extent & footprint & is_thin).sum() < 0.1 * footprint.sum():
        return None
    bare = extent & (cv2.blur(surface.alpha, (3, 3)) < COVERED) & (distance < RING)
    rise = float(np.quantile(heights, 0.98))
    marks = bare | _shadow(surface.picture, clear, distance, min(LONGEST_SHADOW, 2 * RIM + rise))
    marks = marks & ndimage.binary_propagation(footprint, mask=footprint | marks) | contact
    hole = ndimage.binary_fill_holes(distance_from(marks) <= RIM) & extent
    known = ndimage.binary_erosion(clear, iterations=2) & ~hole  # the surface's own edge is ragged
    if not contact.any():
        hole &= ~_details(surface, known)
    if not hole.any() or not known.flat[surface.cells].any():
        return None
    pieces = quilt(surface.picture, known, hole)
    if pieces is None:
        return None
    # What rises from the surface only within the footprint is a crumb of the object.
    standing = ndimage.binary_propagation(surface.standing & (distance > RIM), mask=surface.standing)
    frayed = (solidity < 0.95) & (distance < 2 * RING) & ndimage.binary_erosion(extent, iterations=RIM)
    opaque = hole | (footprint & extent | frayed) & ~standing
    patch = _patch(plane, surface, pieces, hole & (contact | ~standing), opaque)
    crumbs = surface.risen[(contact & hole & (distance_from(standing) > RIM)).flat[surface.risen_cells]]
    return replace(patch, replaced=np.r_[patch.replaced, crumbs])


def _patch(
    plane: PlaneMap, surface: Surface, pieces: Quilt, cleared: np.ndarray, opaque: np.ndarray
) -> Patch:
    """Copies in place of the rows in the `cleared` cells, and a backing that makes the `opaque` cells so."""
    gaussians, depth = surface.gaussians, 1.5 * surface.thickness
    is_top = surface.heights > -depth
    _, width, length = np.sort(gaussians.scales, axis=1).T / plane.cell
    is_small = (width < _WIDEST_COPY) & (length < _LONGEST_COPY)
    copies, sources = _copies(plane, surface, np.flatnonzero(is_top & is_small), pieces)
    replaced = cleared.flat[surface.cells] & (surface.heights > -2 * THICKEST)
    top, top_alpha = plane.draw(
        Gaussians.joined([gaussians.take(np.flatnonzero(is_top & ~replaced)), copies])
    )
    lost = surface.alpha - plane.draw(gaussians.take(np.flatnonzero(~replaced)))[1]
    thin = (top_alpha < 0.9) & (opaque | (lost > 0.1))
    # The colour that gives the quilt's picture when it is seen through what lies on top.
    through = np.maximum(1 - top_alpha, 0.25)
    colours = smooth(top + (pieces.picture - top) / through[..., None], through, 1).clip(0, 1)
    backing = _backing(plane, gaussians, thin, colours, surface.level - depth)
    typical = np.argmin(np.where(replaced, np.inf, np.abs(surface.heights)))
    sources = np.r_[sources, np.full(len(backing), typical)]
    return Patch(Gaussians.joined([copies, backing]), surface.rows[sources], surface.rows[replaced])


def _over_lower_ground(surface: Surface, seen: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The cells that are nearer to lower ground than to the surface, like a yard between roofs.

    A hole in a glossy floor shows a reflection too, but that ends with the hole.
    """
    sunken = ndimage.binary_opening(surface.sunken, iterations=2)
    lower = ndimage.binary_propagation(sunken & (distance > RING), mask=sunken)
    return distance_from(lower) < distance_from(seen)


def _footprints(plane: PlaneMap, body: Gaussians, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells under the body, and those under its low parts, unless it hangs clear of the plane."""
    footprint = ndimage.binary_fill_holes(plane.outline(body))
    low = body.take(np.flatnonzero((heights < LOW) & (np.quantile(heights, 0.005) < STANDING)))
    return footprint, _hull(plane.outline(low)) & footprint


def _shadow(picture: np.ndarray, clear: np.ndarray, distance: np.ndarray, reach: float) -> np.ndarray:
    """The cells within reach of the object that are darker than the surface beyond, but of its hue."""
    lit = clear & (distance >= min(reach, np.quantile(distance[clear], 0.6)))
    nearest = ndimage.distance_transform_edt(~lit, return_distances=False, return_indices=True)
    beyond, here = smooth(picture, lit, 6) + 0.02, smooth(picture, clear, 2.5) + 0.02
    # Where a dark rug runs in from beyond, the blend of all sides would make it a shadow.
    ratios = here / np.minimum(beyond, beyond[tuple(nearest)])
    ratio = ratios.mean(axis=2)
    darker = clear & (ratio < _SHADE) & (np.ptp(ratios, axis=2) < 0.8 * (1 - ratio)) & (distance < reach)
    # Joints and veins are dark too, but thin.
    return darker & ndimage.binary_opening(darker | ~clear | (distance == 0), iterations=3)


def _details(surface: Surface, lit: np.ndarray) -> np.ndarray:
    """The cells with a pattern that the `lit` ones lack, like a pavement in a tree's shade on a road.

    A median keeps a shadow's edge, so that is no detail.
    """
    light = np.log(surface.picture.mean(axis=2).clip(0) + 0.05)
    contrast = np.abs(light - ndimage.median_filter(light, 9))
    usual = np.quantile(contrast[lit], 0.8) if lit.any() else 0
    is_sharp = (contrast > max(2 * usual, _DETAIL)) & (surface.alpha > 0.9)
    return distance_from(cv2.blur(is_sharp.astype(np.float32), (7, 7)) > 0.25) <= RIM


def _copies(
    plane: PlaneMap, surface: Surface, rows: np.ndarray, pieces: Quilt
) -> tuple[Gaussians, np.ndarray]:
    """For each cell of the hole, those of `rows` that lie in its origin. Also gives their rows."""
    gaussians, cells, level = surface.gaussians, surface.cells, surface.level
    targets = np.flatnonzero(pieces.origins >= 0)
    rows = rows[np.argsort(cells[rows], kind="stable")]
    starts, stops = (
        np.searchsorted(cells[rows], pieces.origins.flat[targets], side) for side in ("left", "right")
    )
    counts = stops - starts
    sources = rows[np.repeat(stops - np.cumsum(counts), counts) + np.arange(counts.sum())]
    to, origin = np.repeat(targets, counts), cells[sources]
    shifts = np.c_[
        to % CELLS - origin % CELLS, to // CELLS - origin // CELLS, level.flat[to] - level.flat[origin]
    ]
    copies, gains = gaussians.take(sources), pieces.gains.reshape(-1, 3)[to]
    return replace(
        copies,
        means=(copies.means + shifts * plane.cell @ plane.axes).astype(copies.means.dtype),
        sh_dc=copies.sh_dc * gains + (gains - 1) * 0.5 / SH_C0,
        sh_rest=copies.sh_rest * gains[:, None],
    ), sources


def _backing(
    plane: PlaneMap, surface: Gaussians, thin: np.ndarray, picture: np.ndarray, level: np.ndarray
) -> Gaussians:
    """Flat Gaussians under the `thin` cells, in place of those too large or too deep to copy."""
    y, x = np.argwhere(ndimage.binary_dilation(thin)[::_BACKING_STEP, ::_BACKING_STEP]).T * _BACKING_STEP
    count, sigma = len(x), 0.6 * _BACKING_STEP * plane.cell
    return Gaussians(
        means=plane.place(np.c_[x + 0.5, y + 0.5, level[y, x]]).astype(surface.means.dtype),
        quats_wxyz=np.tile(matrices_to_quats(plane.axes.T[None]), (count, 1)),
        log_scales=np.tile(np.log([sigma, sigma, 0.1 * sigma]), (count, 1)),
        opacity_logits=np.full(count, 4.0),
        sh_dc=(picture[y, x] - 0.5) / SH_C0,
        sh_rest=np.tile(surface.sh_rest.mean(axis=0, dtype=np.float32), (count, 1, 1)),
    )


def _hull(mask: np.ndarray) -> np.ndarray:
    hull = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))), 1)
    return hull > 0
