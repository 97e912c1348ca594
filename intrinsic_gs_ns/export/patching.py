"""One hole in one surface: where it and its shadow lie, and the Gaussians that cover them."""

from dataclasses import dataclass, fields, replace

import cv2
import numpy as np
from scipy import ndimage

from ..scene import SH_C0, Gaussians
from ..scene.rotations import matrices_to_quats
from .planes import CELLS, PlaneMap
from .quilting import Quilt, distance_from, quilt, smooth

# Lengths are in cells, of which the object is about 70 wide.
_THINNEST, _THICKEST, _STEEPEST = 0.7, 4.0, 0.25
_DEEP = 35.0
"""A glossy or plain surface is partly drawn by Gaussians that lie well under it."""
_LOW = 20.0
"""No camera sees the surface well under parts of the object that are lower than this."""
_STANDING = 8.0
"""What comes this close to the surface stands on it."""
_RIM, _RING, _LONGEST_SHADOW = 3, 12, 45
_WIDEST_COPY, _LONGEST_COPY = 7.0, 20.0
"""A larger Gaussian would smear beyond its piece. Long ones draw grain and joints, which go on anyway."""
_COVERED, _SHADE = 0.3, 0.88
_BACKING_STEP = 2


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
class Patch:
    gaussians: Gaussians
    sources: np.ndarray
    """(M,) the row of the surroundings that each new Gaussian is copied from."""
    replaced: np.ndarray
    """The rows of the surroundings that it takes the place of."""


@dataclass(frozen=True, eq=False)
class _Surface:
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
    flat: np.ndarray
    standing: np.ndarray
    """The map of where other things rise from it."""
    risen: np.ndarray
    """The rows of the surroundings that lie just over it, and belong to no other object."""
    risen_cells: np.ndarray


def patch_hole(plane: PlaneMap, body: Gaussians, around: Surroundings, *, is_support: bool) -> Patch | None:
    """Cover what `body` hid of the plane. None if no surface lies around it there, or there is no need.

    The object's support always has a contact shadow. Another surface is left alone unless it has a hole.
    """
    footprint, contact = _footprints(plane, body)
    distance = distance_from(footprint)
    surface = _survey(plane, around, distance)
    free = distance_from(surface.standing) > _RIM
    clear, ring = surface.covered & free, (distance > _RIM) & (distance < _RIM + _RING)
    least = max((0.15 if is_support else 0.25) * ring.sum(), 0.4 * (ring & free).sum())
    if (ring & clear & surface.flat).sum() <= least:
        return None
    # The surface may end under the object, as a table does under an overhang, unless a wall hems it in.
    near = distance < _LONGEST_SHADOW
    seen = ndimage.binary_opening(surface.covered & near, iterations=2)
    extent = _hull(seen | contact & _hull(seen | surface.standing & near))
    solidity = surface.alpha / np.median(surface.alpha[clear & near])
    is_thin = ~surface.covered | (solidity < 0.6)
    if not is_support and (extent & footprint & is_thin).sum() < 0.1 * footprint.sum():
        return None
    bare = extent & (cv2.blur(surface.alpha, (3, 3)) < _COVERED) & (distance < _RING)
    rise = float(np.quantile(plane.locate(body.means)[:, 2], 0.98))
    marks = bare | _shadow(surface.picture, clear, distance, min(_LONGEST_SHADOW, 2 * _RIM + rise))
    marks = marks & ndimage.binary_propagation(footprint, mask=footprint | marks) | contact
    hole = ndimage.binary_fill_holes(distance_from(marks) <= _RIM) & extent
    known = ndimage.binary_erosion(clear, iterations=2) & ~hole  # the surface's own edge is ragged
    if not hole.any() or not known.flat[surface.cells].any():
        return None
    pieces = quilt(surface.picture, known, hole)
    if pieces is None:
        return None
    # What rises from the surface only within the footprint is a crumb of the object.
    standing = ndimage.binary_propagation(surface.standing & (distance > _RIM), mask=surface.standing)
    frayed = (solidity < 0.95) & (distance < 2 * _RING) & ndimage.binary_erosion(extent, iterations=_RIM)
    opaque = hole | (footprint & extent | frayed) & ~standing
    patch = _patch(plane, surface, pieces, hole & (contact | ~standing), opaque)
    crumbs = surface.risen[(contact & hole & (distance_from(standing) > _RIM)).flat[surface.risen_cells]]
    return replace(patch, replaced=np.r_[patch.replaced, crumbs])


def within_reach(located: np.ndarray) -> np.ndarray:
    """Which of (N, 3) places on a map bear on its surface. A wide Gaussian may draw it from outside."""
    x, y, height = located.T
    return (
        (np.maximum(np.abs(x - CELLS / 2), np.abs(y - CELLS / 2)) < 0.6 * CELLS)
        & (height > -_DEEP)
        & (height < _LOW)
    )


def _survey(plane: PlaneMap, around: Surroundings, distance: np.ndarray) -> _Surface:
    """The level is where the surface is seen from above, which is not where most of its Gaussians lie."""
    at = plane.locate(around.gaussians.means)
    rows = np.flatnonzero(within_reach(at))
    heights, labels, kept = at[rows, 2], around.labels[rows], ~around.gone[rows]
    cells = at[rows, :2].clip(0, CELLS - 1).astype(int) @ [1, CELLS]
    layer = np.flatnonzero(kept & (np.abs(heights) < 0.75 * _LOW))
    shown = plane.view(around.gaussians.take(rows[layer])).weights((distance > _RIM) & (distance < 2 * _RING))
    counts, edges = np.histogram(
        heights[layer], 40, (-_LOW, _LOW), weights=shown * np.exp(-((heights[layer] / _STANDING) ** 2))
    )
    top = edges[ndimage.gaussian_filter1d(counts, 2).argmax()] + 0.5
    layer = np.flatnonzero(kept & (np.abs(heights - top) < 2 * _THICKEST))
    frame, weights = plane.view(around.gaussians.take(rows[layer])), np.zeros(len(rows))
    weights[layer] = frame.weights(distance > _RIM)
    seen = frame.blend(np.repeat(heights[layer, None], 3, axis=1))
    relief = smooth(seen[..., :1] / np.maximum(seen[..., 3:], 1e-6), seen[..., 3], 3)[..., 0]
    level, thickness, trust = (
        np.full((CELLS, CELLS), top),
        _THICKEST,
        seen[..., 3] * (distance > _RIM),
    )
    for _ in range(2):
        level = smooth(relief[..., None], trust * (np.abs(relief - level) < thickness), 10)[..., 0]
        strays = np.abs(heights - level.flat[cells])
        close = weights * (strays < thickness)
        thickness = float(np.clip(3 * (close @ strays) / max(close.sum(), 1e-9), _THINNEST, _THICKEST))
    heights = heights - level.flat[cells]
    # A pencil lies as low as the floor's own Gaussians, but is neither copied nor replaced.
    areas = np.bincount(labels, close * (distance.flat[cells] < _LONGEST_SHADOW))
    is_own = kept & ((labels == 0) | (areas[labels] > 0.25 * areas.sum()))
    own = np.flatnonzero(is_own & (heights < 1.5 * thickness))
    rises = (heights > np.where(is_own, 1.5 * thickness, -thickness)) & (heights < thickness + _STANDING)
    risen = np.flatnonzero(is_own & (heights >= 1.5 * thickness) & (heights < thickness + _STANDING))
    gaussians = around.gaussians.take(rows[own])
    picture, alpha = plane.draw(gaussians)
    # Trainers leave surfaces translucent where whatever lies under them gives the right colour.
    deep = np.flatnonzero(plane.locate(around.wide.means)[:, 2] < -_DEEP)
    under, under_alpha = plane.draw(around.wide.take(deep))
    share = (1 - alpha) * under_alpha
    picture += (under - picture) * (share / np.maximum(alpha + share, 1e-6))[..., None]
    top_alpha = plane.draw(gaussians.take(np.flatnonzero(heights[own] > -2 * _THICKEST)))[1]
    return _Surface(
        rows=rows[own],
        gaussians=gaussians,
        cells=cells[own],
        heights=heights[own],
        level=level,
        thickness=thickness,
        picture=picture,
        alpha=alpha,
        covered=(cv2.blur(alpha, (3, 3)) > _COVERED) & (cv2.blur(top_alpha, (7, 7)) > 0.1),
        flat=np.hypot(*np.gradient(relief)) < _STEEPEST,
        standing=_outline(plane, around.gaussians.take(rows[rises])),
        risen=rows[risen],
        risen_cells=cells[risen],
    )


def _patch(
    plane: PlaneMap, surface: _Surface, pieces: Quilt, cleared: np.ndarray, opaque: np.ndarray
) -> Patch:
    """Copies in place of the rows in the `cleared` cells, and a backing that makes the `opaque` cells so."""
    gaussians, depth = surface.gaussians, 1.5 * surface.thickness
    is_top = surface.heights > -depth
    is_small = (np.sort(gaussians.scales, axis=1)[:, 1:] / plane.cell < [_WIDEST_COPY, _LONGEST_COPY]).all(
        axis=1
    )
    copies, sources = _copies(plane, surface, np.flatnonzero(is_top & is_small), pieces)
    replaced = cleared.flat[surface.cells] & (surface.heights > -2 * _THICKEST)
    top, top_alpha = plane.draw(joined([gaussians.take(np.flatnonzero(is_top & ~replaced)), copies]))
    lost = surface.alpha - plane.draw(gaussians.take(np.flatnonzero(~replaced)))[1]
    thin = (top_alpha < 0.9) & (opaque | (lost > 0.1))
    # The colour that gives the quilt's picture when it is seen through what lies on top.
    through = np.maximum(1 - top_alpha, 0.25)
    colours = smooth(top + (pieces.picture - top) / through[..., None], through, 1).clip(0, 1)
    backing = _backing(plane, gaussians, thin, colours, surface.level - depth)
    typical = np.argmin(np.abs(surface.heights) + replaced * _DEEP)
    sources = np.r_[sources, np.full(len(backing), typical)]
    return Patch(joined([copies, backing]), surface.rows[sources], surface.rows[replaced])


def joined(parts: list[Gaussians]) -> Gaussians:
    """The rows of unsheared parts, in order."""
    names = [field.name for field in fields(Gaussians) if field.name != "sheared"]
    return Gaussians(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


def _footprints(plane: PlaneMap, body: Gaussians) -> tuple[np.ndarray, np.ndarray]:
    """The cells under the body, and those under its low parts."""
    footprint = ndimage.binary_fill_holes(_outline(plane, body))
    low = body.take(np.flatnonzero(plane.locate(body.means)[:, 2] < _LOW))
    return footprint, _hull(_outline(plane, low)) & footprint


def _outline(plane: PlaneMap, gaussians: Gaussians) -> np.ndarray:
    return plane.draw(gaussians)[1] > 0.4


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


def _copies(
    plane: PlaneMap, surface: _Surface, rows: np.ndarray, pieces: Quilt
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
