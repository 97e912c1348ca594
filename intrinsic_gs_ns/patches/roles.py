"""Which segments are objects, and how sure each one is."""

import numpy as np

from ..partition.grouping import KINDS
from .merging import Merged
from .regions import Regions
from .sums import dot


def node_kinds(nodes: Regions) -> np.ndarray:
    """(nodes,) uint8 indices into `KINDS`."""
    spans = nodes.radii / nodes.footprints
    is_open = (dot(nodes.normals, nodes.normals) > 0.5) | (nodes.bulges < 0.05)
    kinds = np.zeros(len(nodes), np.uint8)
    kinds[(spans > 70) & is_open] = KINDS.index("background")
    kinds[nodes.apparent_sizes < 12] = KINDS.index("floater")
    return kinds


def node_margins(merged: Merged, nodes: Regions) -> np.ndarray:
    """(nodes,) float32 in [-1, 1]."""
    hierarchy = merged.hierarchy
    ends = np.full(hierarchy.node_count, -np.inf)
    ends[hierarchy.merges] = merged.odds[:, None]
    return np.tanh(-ends / 2 - 0.25).astype(np.float32)
