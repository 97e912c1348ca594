"""Which segments are objects, which are background surfaces, and which are floaters."""

import numpy as np

from ..grouping import KINDS, Hierarchy
from .borders import CONTACT, RESTS, Borders
from .movement import MOVING
from .odds import SCRAP_PIXELS
from .regions import Regions
from .sums import dot

_OBJECT, _BACKGROUND, _FLOATER = (KINDS.index(kind) for kind in ("object", "background", "floater"))
_RARE_COLOUR = 0.004


def node_kinds(hierarchy: Hierarchy, patches: Regions, borders: Borders, up: np.ndarray) -> np.ndarray:
    """(nodes,) indices into `KINDS`. Segments are judged at granularity 0; parts and groups follow them."""
    segments, groups = np.unique(hierarchy.cut(), return_inverse=True)
    kinds = _segment_kinds(patches.pooled(groups, len(segments)), borders.pooled(groups), up)
    pixels_by_kind = np.eye(len(KINDS))[kinds[groups]] * patches.pixels[:, None]
    return hierarchy.totals(pixels_by_kind).argmax(axis=1).astype(np.uint8)


def _segment_kinds(segments: Regions, borders: Borders, up: np.ndarray) -> np.ndarray:
    spans, sides = segments.spans, segments.principal[0] / segments.footprints[:, None]
    is_open = (segments.bulges < 0.15) & (segments.travels < MOVING)
    is_plane = dot(segments.normals, segments.normals) > 0.64
    is_strewn = segments.apparent_sizes < 1.3 * sides[:, 1] * sides[:, 2]
    near_pixels = segments.pixels * ~segments.are_remote + 1e-9
    usual_footprint = np.exp(np.average(np.log(segments.footprints), weights=near_pixels))
    is_distant = segments.footprints > 2.5 * usual_footprint
    heights = segments.centres @ up
    floor = heights[(spans > 50) & (segments.normals @ up > 0.5)].min(initial=np.inf)
    is_furniture = (segments.normals @ up > 0.3) & (heights - floor > 0.3 * segments.radii) & (spans < 150)
    is_surface = ((spans > 90) | (is_plane & (spans > 50))) & ~is_furniture
    background = is_open & (is_surface | is_strewn | is_distant) | (spans > 200)
    background |= segments.are_remote | _are_walls(segments, up)
    for _ in range(2):
        background |= is_open & _blends_in(segments, borders, background)
    is_speck = (segments.substances < SCRAP_PIXELS) & ~background
    return np.select([background, is_speck], [_BACKGROUND, _FLOATER], _OBJECT)


def _are_walls(segments: Regions, up: np.ndarray) -> np.ndarray:
    """(R,) bool: reaching from a floor to a ceiling. Seen from several rooms, a wall is a closed body."""
    facing, heights = segments.normals @ up, segments.centres @ up
    floors, ceilings = (segments.pixels * (sign * facing > 0.5) * (segments.spans > 100) for sign in (1, -1))
    storey = heights[ceilings.argmax()] - heights[floors.argmax()]
    if not (floors.any() and ceilings.any() and storey > 0):
        return np.zeros(len(segments), bool)
    return (
        (np.sqrt(12) * segments.extents(up) > 0.63 * storey)
        & (segments.spans > 50)
        & (segments.travels < MOVING)
    )


def _blends_in(segments: Regions, borders: Borders, background: np.ndarray) -> np.ndarray:
    """(R,) bool: bordered mostly by background that has its colours, like one square of a checked cloth."""
    count, contact = len(segments), borders.sums[:, CONTACT]
    ends, others = np.r_[borders.first, borders.second], np.r_[borders.second, borders.first]
    palettes = (segments.histograms / segments.pixels[:, None]).astype(np.float32)
    familiar = dot(palettes[ends], (palettes / (palettes + _RARE_COLOUR))[others])
    matching = np.bincount(ends, np.tile(contact, 2) * background[others] * familiar, count)
    outline = borders.around(CONTACT, count) + 2
    return (matching > 0.4 * outline) & (borders.around(RESTS, count) < 0.08 * outline)
