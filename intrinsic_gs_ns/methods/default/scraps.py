"""Scraps: segments that are far from whole, and hang mostly on one larger neighbour.

A cupboard's back, or a box's underside, looks like nothing else and so joins nothing. Left alone, it would
stay behind when its object is removed.
"""

from typing import NamedTuple

import numpy as np

from ..grouping import KINDS, Hierarchy
from . import constants as c

_OBJECT, _BACKGROUND, _FLOATER = map(KINDS.index, ("object", "background", "floater"))
_Moves = tuple[np.ndarray, np.ndarray]
"""For each segment: whether it moves, and where to."""


class _Ties(NamedTuple):
    """The affinities between segments, in both directions."""

    own: np.ndarray
    other: np.ndarray
    weights: np.ndarray


def adopt_scraps(
    hierarchy: Hierarchy, scores: np.ndarray, kinds: np.ndarray, pairs: np.ndarray, affinities: np.ndarray
) -> tuple[Hierarchy, np.ndarray]:
    """Move each scrap to its neighbour, just under granularity 0. `pairs` are the (E, 2) touching patches.

    Also gives the old node that each new one stands for.
    """
    sources = np.arange(hierarchy.node_count)
    for choose in (_scraps, _crumbs):
        nodes, segments = np.unique(hierarchy.cut(), return_inverse=True)
        ends, old = segments[pairs], sources[nodes]
        is_border = ends[:, 0] != ends[:, 1]
        own, other = np.r_[ends[is_border], ends[is_border, ::-1]].T
        ties = _Ties(own, other, np.tile(affinities[is_border], 2))
        moves, hosts = choose(ties, np.bincount(segments), scores[old], kinds[old])
        hierarchy, kept = _regrafted(hierarchy, nodes[moves], nodes[hosts[moves]])
        sources = sources[kept]
    return hierarchy, sources


def _scraps(ties: _Ties, sizes: np.ndarray, scores: np.ndarray, kinds: np.ndarray) -> _Moves:
    hosts, shares = _closest(ties, len(sizes))
    is_scrap = (shares > c.SCRAP_SHARE + scores) & (sizes < c.SCRAP_SIZE * sizes[hosts])
    is_scrap &= (scores[hosts] > c.HOST_SCORE) & (kinds != _FLOATER) & (kinds[hosts] != _FLOATER)
    # Losing an object to a wall is worse than listing a scrap.
    is_scrap &= (kinds[hosts] == _OBJECT) | (kinds != _OBJECT)
    return is_scrap & ~is_scrap[hosts], hosts


def _crumbs(ties: _Ties, sizes: np.ndarray, scores: np.ndarray, kinds: np.ndarray) -> _Moves:
    """A few patches that are nothing by themselves go wherever they do no harm."""
    is_crumb = (kinds == _BACKGROUND) & (sizes <= c.CRUMB_PATCHES) & (scores < c.OBJECT_SCORE)
    is_large = sizes[ties.other] * c.CRUMB_SIZE >= sizes[ties.own]
    may_host = (kinds[ties.other] == _BACKGROUND) | (kinds[ties.other] == _OBJECT) & is_large
    may_host &= ~is_crumb[ties.other]
    hosts, shares = _closest(ties._replace(weights=ties.weights * may_host), len(sizes))
    return is_crumb & (shares > 0), hosts


def _closest(ties: _Ties, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each segment, the neighbour with the most of its affinity to others, and that one's share."""
    keys, places = np.unique(ties.own * count + ties.other, return_inverse=True)
    sums, (own, other) = np.bincount(places, ties.weights), np.divmod(keys, count)
    most, closest = np.zeros(count), np.arange(count)
    np.maximum.at(most, own, sums)
    closest[own[sums == most[own]]] = other[sums == most[own]]
    return closest, most / (np.bincount(own, sums, count) + 1e-30)


def _regrafted(hierarchy: Hierarchy, scraps: np.ndarray, hosts: np.ndarray) -> tuple[Hierarchy, np.ndarray]:
    """The merges under the cut come first, then the new ones, then those above that still have two parts."""
    count, holds = hierarchy.leaf_count, hierarchy.heights <= 0
    kept = np.r_[np.arange(count), count + np.flatnonzero(holds)]
    now = np.full(hierarchy.node_count, -1)
    now[kept] = np.arange(len(kept))
    merges, sources = now[hierarchy.merges[holds]].tolist(), kept.tolist()
    heights = [-np.inf] * count + hierarchy.heights[holds].tolist()

    def join(left: int, right: int, source: int, height: float) -> int:
        merges.append([left, right])
        sources.append(source)
        heights.append(max(height, heights[left], heights[right]))
        return len(sources) - 1

    for scrap, host in zip(scraps, hosts, strict=True):
        now[host], now[scrap] = join(now[scrap], now[host], host, c.SCRAP_HEIGHT), -1
    for merge in np.flatnonzero(~holds).tolist():
        left, right = now[hierarchy.merges[merge]]
        is_needed = min(left, right) >= 0
        now[count + merge] = (
            join(left, right, count + merge, hierarchy.heights[merge]) if is_needed else max(left, right)
        )
    pairs = np.array(merges, np.int32).reshape(-1, 2)
    return Hierarchy(count, pairs, np.array(heights[count:], np.float32)), np.array(sources)
