"""Dividing a region between points that belong and points that do not."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ..methods.grouping import Grouping
from .stepping import rings_around


def guided_split(
    grouping: Grouping, means: np.ndarray, region: np.ndarray, ours: list[int], theirs: list[int]
) -> np.ndarray:
    """(N,) bool: the rows of `region` that go with the rows `ours` and not with the rows `theirs`.

    Each marked row claims the largest node around it that holds no opposing mark. The leaves left over go to
    the side that a random walk over their affinities most likely reaches first (Grady, 2006).
    """
    rows = np.flatnonzero(region)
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
    return chosen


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
