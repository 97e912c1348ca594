"""Dividing a region between points that belong and points that do not."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from ..methods.grouping import Grouping
from ..result.stepping import rings_around
from ..scene import Gaussians

_CELLS = 48
"""Across what was chosen. Pieces with an empty cell between them are apart."""
_CELL_SCALES = 6
"""A cell is at least this many of the Gaussians' usual radii, or a sparse surface would fall apart."""


def guided_split(
    grouping: Grouping, gaussians: Gaussians, region: np.ndarray, ours: list[int], theirs: list[int]
) -> np.ndarray:
    """(N,) bool: the rows of `region` that go with the rows `ours` and not with the rows `theirs`.

    Each marked row claims the largest node around it that holds no opposing mark. The leaves left over go to
    the side that a random walk over their affinities most likely reaches first (Grady, 2006). Islands that
    lie far from every row of `ours` are left out.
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
    rows = np.flatnonzero(chosen)
    chosen[rows] = _connected(gaussians, rows, np.isin(rows, ours)) | _linked(grouping, rows, ours)
    return chosen


def _linked(grouping: Grouping, rows: np.ndarray, marks: list[int]) -> np.ndarray:
    """Bool for each row: whether a chain of their touching leaves joins it to a marked one."""
    leaves, count = grouping.leaf_of_row[rows], grouping.hierarchy.leaf_count + 1
    pairs = grouping.leaf_pairs[np.isin(grouping.leaf_pairs, leaves).all(axis=1)]
    links = sparse.coo_matrix((np.ones(len(pairs)), pairs.T), shape=(count, count))
    pieces = connected_components(links, directed=False)[1]
    return np.isin(pieces[leaves], pieces[grouping.leaf_of_row[marks]])


def _connected(gaussians: Gaussians, rows: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Bool for each row: whether a chain of solid Gaussians joins it to a marked one."""
    points = gaussians.means[rows].astype(np.float64)
    is_solid = gaussians.opacities[rows] >= min(0.3, np.median(gaussians.opacities[rows]))
    low, high = np.quantile(points[is_solid], [0.01, 0.99], axis=0)
    low, high = np.minimum(low, points[marked].min(axis=0)), np.maximum(high, points[marked].max(axis=0))
    radius = np.median(gaussians.scales[rows[is_solid]].max(axis=1))
    cell = max(np.linalg.norm(high - low) / _CELLS, _CELL_SCALES * radius, 1e-30)
    # The grid reaches well beyond the bulk. Its outermost cells take all that lies farther out.
    rim = _CELLS // 2
    shape = ((high - low) / cell).astype(int) + 2 * rim + 1
    cells = tuple(((points - low) / cell + rim).clip(0, shape - 1).astype(np.intp).T)
    occupied = np.zeros(shape, bool)
    occupied[tuple(axis[is_solid | marked] for axis in cells)] = True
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
