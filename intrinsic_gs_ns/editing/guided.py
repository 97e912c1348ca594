"""Dividing a region between points that belong and points that do not."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from ..methods.grouping import Grouping
from ..result.stepping import rings_around
from ..scene import Gaussians

_PASSES = 2
_CELLS = 24
"""Across what was chosen. Pieces with an empty cell between them are apart."""
_CELL_SCALES = 3
"""A cell is at least this many of the Gaussians' usual radii, or a sparse surface would fall apart."""


def guided_split(
    grouping: Grouping, gaussians: Gaussians, region: np.ndarray, ours: list[int], theirs: list[int]
) -> np.ndarray:
    """(N,) bool: the rows of `region` that go with the rows `ours` and not with the rows `theirs`.

    Each marked row claims the largest node around it that holds no opposing mark. The leaves left over go to
    the side that a random walk over their affinities most likely reaches first (Grady, 2006). Islands that
    are cut off from every row of `ours` are left out.
    """
    rows, means = np.flatnonzero(region), gaussians.means
    leaves = grouping.leaf_of_row[rows]
    our_leaves, their_leaves = grouping.leaf_of_row[ours], grouping.leaf_of_row[theirs]
    present = np.bincount(leaves + 1, minlength=grouping.hierarchy.leaf_count + 1)[1:] > 0
    claims = _claimed(grouping, our_leaves, their_leaves) - _claimed(grouping, their_leaves, our_leaves)
    sides = np.append(_spread(grouping, present, claims), 0)[leaves]

    # Within one leaf, and among leaves that touch nothing, only distance can decide.
    undecided = (sides == 0) | np.isin(leaves, np.intersect1d(our_leaves, their_leaves))
    points = means[rows[undecided]]
    to_ours, to_theirs = (
        np.min([np.linalg.norm(points - means[mark], axis=1) for mark in marks], axis=0)
        for marks in (ours, theirs)
    )
    sides[undecided] = to_theirs - to_ours
    chosen = np.zeros_like(region)
    chosen[rows[sides > 0]] = True
    chosen[ours] = True
    # Far islands make the grid coarse, so the nearer ones show only once those are gone.
    for _ in range(_PASSES):
        rows = np.flatnonzero(chosen)
        chosen[rows] = _connected(gaussians, rows, np.isin(rows, ours))
    return chosen


def _connected(gaussians: Gaussians, rows: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Bool for each row: whether a chain of solid Gaussians joins it to a marked one.

    Leaves that touch cannot tell, since some touch only in a view.
    """
    points, opacities = gaussians.means[rows].astype(np.float64), gaussians.opacities[rows]
    is_solid = (opacities >= min(0.3, np.median(opacities))) | marked
    low, high = np.quantile(points[is_solid], [0.01, 0.99], axis=0)
    low, high = np.minimum(low, points[marked].min(axis=0)), np.maximum(high, points[marked].max(axis=0))
    radius = np.median(gaussians.scales[rows[is_solid]].max(axis=1))
    cell = max(np.linalg.norm(high - low) / _CELLS, _CELL_SCALES * radius, 1e-30)
    # The grid reaches well beyond the bulk. Its outermost cells take all that lies farther out.
    shape = ((high - low) / cell).astype(int) + _CELLS + 1
    cells = tuple(((points - low) / cell + _CELLS // 2).clip(0, shape - 1).astype(np.intp).T)
    occupied = np.zeros(shape, bool)
    occupied[tuple(axis[is_solid] for axis in cells)] = True
    pieces = ndimage.label(occupied, np.ones((3, 3, 3)))[0]
    # Faint Gaussians join nothing, but go with a piece that they lie beside.
    return ndimage.maximum_filter(np.isin(pieces, pieces[cells][marked]), 3)[cells]


def _claimed(grouping: Grouping, marks: np.ndarray, opposing: np.ndarray) -> np.ndarray:
    claimed = np.zeros(grouping.hierarchy.leaf_count)
    for leaf in marks[marks >= 0].tolist():
        rings, never = rings_around(grouping.hierarchy, leaf)
        claimed[rings < rings[opposing[opposing >= 0]].min(initial=never)] = 1
    return claimed


def _spread(grouping: Grouping, present: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """Fill the zeros of (leaves,) claims with the weighted mean of their neighbours, among present leaves."""
    free = present & (claims == 0)
    inside = present[grouping.leaf_pairs].all(axis=1)
    weights = grouping.leaf_affinities[inside].astype(np.float64)
    if not free.any() or not weights.any():
        return claims
    graph = sparse.coo_matrix((weights, grouping.leaf_pairs[inside].T), shape=(len(claims),) * 2).tocsr()
    graph = (graph + graph.T)[free]
    # The leak keeps the system solvable where free leaves reach no claim. They stay at zero.
    degrees = graph @ np.ones(len(claims)) + 1e-9 * weights.max()
    spread = claims.copy()
    spread[free] = spsolve((sparse.diags(degrees) - graph[:, free]).tocsc(), graph @ claims)
    return spread
