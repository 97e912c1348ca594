"""How far each segment can be trusted."""

import numpy as np

from .merge import Merged

_WEAK_DOUBT = 0.35


def node_margins(merged: Merged, leaf_pixels: np.ndarray) -> np.ndarray:
    """(nodes,) float32 in (-1, 1], and negative where over a third of a node is likely to be wrong.

    A node may hold what it should not, through a merge made at poor odds, or lack what a neighbour holds.
    Each doubt counts by the pixels at stake.
    """
    hierarchy = merged.hierarchy
    pixels = hierarchy.totals(leaf_pixels)
    misplaced = np.zeros(hierarchy.node_count)
    stakes = pixels[hierarchy.merges].min(axis=1) * (0.5 - 0.5 * np.tanh(merged.odds / 2))
    for node, (left, right) in enumerate(hierarchy.merges.tolist(), hierarchy.leaf_count):
        misplaced[node] = misplaced[left] + misplaced[right] + stakes[node - hierarchy.leaf_count]
    doubts = misplaced / pixels + merged.rivalries / 2
    return ((_WEAK_DOUBT - doubts) / (_WEAK_DOUBT + doubts)).astype(np.float32)
