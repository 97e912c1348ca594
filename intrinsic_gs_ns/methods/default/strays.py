"""Gaussians that no view showed, and whose nearest visible neighbour is on an object far away."""

from dataclasses import replace

import numpy as np

from ..grouping import KINDS, Grouping, Hierarchy
from .evidence import Evidence
from .hidden import SOLID
from .sums import dot

_REACH = 4.0
"""In an object's root-mean-square radii. The end of a rod is 1.7 from its middle."""


def set_strays_apart(grouping: Grouping, evidence: Evidence) -> Grouping:
    """Make them one more leaf, of floaters, or they would be exported with that object as debris."""
    nodes, groups = np.unique(grouping.hierarchy.cut(), return_inverse=True)
    segments = evidence.regions.pooled(groups, len(nodes))
    owners = groups[grouping.leaf_of_row[evidence.rows]]
    suspects = (grouping.kinds[nodes] == KINDS.index("object"))[owners]
    suspects[evidence.observation.rows] = False
    if evidence.pose:  # one that has faded out may lie anywhere meanwhile
        suspects &= evidence.gaussians.opacities > SOLID
    offsets = evidence.gaussians.means[suspects] - segments.centres[owners[suspects]]
    strays = evidence.rows[suspects][dot(offsets, offsets) > (_REACH * segments.radii[owners[suspects]]) ** 2]
    return _with_floater_leaf(grouping, strays) if len(strays) else grouping


def _with_floater_leaf(grouping: Grouping, rows: np.ndarray) -> Grouping:
    leaf, merges = grouping.hierarchy.leaf_count, grouping.hierarchy.merges
    leaf_of_row = grouping.leaf_of_row.copy()
    leaf_of_row[rows] = leaf
    return replace(
        grouping,
        leaf_of_row=leaf_of_row,
        hierarchy=Hierarchy(leaf + 1, merges + (merges >= leaf), grouping.hierarchy.heights),
        margins=np.insert(grouping.margins, leaf, -1),
        kinds=np.insert(grouping.kinds, leaf, KINDS.index("floater")),
        moving=np.insert(grouping.moving, leaf, False),
    )
