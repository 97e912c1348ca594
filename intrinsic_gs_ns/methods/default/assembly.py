"""Reasons for whole parts of unlike shape and colour to be one object after all."""

import numpy as np

from .borders import CARRIES, CONTACT, RESTS, Borders
from .regions import Regions

_WIDE_PIXELS = 60.0


def wideness(regions: Regions) -> np.ndarray:
    """(R,) from 0 for a thing to 1 for a surface that spans the views, such as a floor or a table top."""
    return 1 / (1 + (_WIDE_PIXELS / regions.spans) ** 3)


def measure_assembly(regions: Regions, borders: Borders, up: np.ndarray) -> dict[str, np.ndarray]:
    """(E,) values of each cue, for borders whose first region is the smaller."""
    small, large, sums, count = borders.first, borders.second, borders.sums, len(regions)
    contact, wide = sums[:, CONTACT], wideness(regions)
    outline = (borders.around(CONTACT, count) + 2)[small]
    touches = np.tanh(4 * np.sqrt(contact / outline))

    heights = regions.centres @ up
    tallness = regions.extents(up)
    stacked = np.minimum(np.abs(heights[small] - heights[large]) / (tallness[small] + tallness[large]), 2)
    no_ledge = np.exp(-5 * (sums[:, CARRIES] + sums[:, RESTS]) / (contact + 2))

    carried, resting = borders.around(CARRIES, count), borders.around(RESTS, count)
    supports = np.clip(5 * carried / (carried + resting + 3) - 3, 0, 1)
    surfaces = np.maximum(supports, wide**3)
    grounded = np.bincount(small, contact * surfaces[large], count) + np.bincount(
        large, contact * surfaces[small], count
    )
    return {
        # One above the other, with no ledge to rest on: a table and its leg, a jar and its lid.
        "joint": stacked * touches * no_ledge * (1 - wide[large]),
        # What touches no floor, wall or table top must be held by something: the twigs of a tree.
        "afloat": np.exp(-10 * grounded[small] / outline) * touches * (1 - surfaces[large]),
        # Things that touch make a group before any of them joins what they stand on.
        "things": touches - 2 * np.maximum(surfaces[small], surfaces[large]),
    }
