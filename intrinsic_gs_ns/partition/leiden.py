"""Leiden community detection (Traag, Waltman and van Eck, 2019) on the RB-configuration objective.

Threads only ever work on disjoint communities, in blocks that do not depend on their number, so a seed gives
the same labels for any thread count. It is fastest when neighbours have nearby node numbers.
"""

import numpy as np

from ..graph import Graph, contract, members
from ..threads import run_blocks
from .leiden_steps import mark_rims, move_nodes, refine

_BLOCK = 65536
_WINDOW = 64
"""Nodes are visited in a random order within windows of this size, which stay in the cache."""
_JOBS = 16
_MOST_SWEEPS = 20
_VAST = 100000
"""Beyond so many nodes per unit of resolution, communities dwarf the first level, and one sweep will do."""


def leiden(graph: Graph, resolution: float, *, seed: int, iterations: int = 1) -> np.ndarray:
    """(N,) int32 labels from 0 with none unused. Every community is connected by edges of positive weight.

    Each further iteration starts from the last one's communities, and never lowers the objective.
    """
    volumes = graph.volumes()
    if not volumes.any():
        return np.arange(len(graph), dtype=np.int32)
    penalty = resolution / volumes.sum()
    random = np.random.default_rng(seed)
    labels = _iterate(graph, volumes, None, penalty, random)
    for _ in range(iterations - 1):
        labels = _iterate(graph, volumes, labels, penalty, random)
    return labels


def objective(graph: Graph, labels: np.ndarray, resolution: float) -> float:
    """The RB-configuration quality of (N,) labels: equation 4 of the paper."""
    volumes = np.bincount(labels, graph.volumes())
    cut = contract(graph, labels, len(volumes)).weights.sum(dtype=np.float64)
    return float(1 - cut / volumes.sum() - resolution * np.sum((volumes / volumes.sum()) ** 2))


def _iterate(
    graph: Graph,
    volumes: np.ndarray,
    communities: np.ndarray | None,
    penalty: float,
    random: np.random.Generator,
) -> np.ndarray:
    """Move, refine and contract, until no two nodes of the contracted graph belong together."""
    levels: list[np.ndarray] = []
    while True:
        count = len(graph)
        rows = (graph.indptr, graph.indices.view(np.uint32), graph.weights, volumes, penalty)
        visits = _visiting_order(count, random)
        pending = np.ones(count, np.bool_)
        afresh = communities is None
        if communities is None:
            communities = np.arange(count, dtype=np.int32)
        elif not levels:
            # A node amid its own community stays, unless that is so large that it would rather be alone.
            pending = (penalty * np.bincount(communities, volumes) > 1)[communities]
            run_blocks(mark_rims, count, *rows[:2], communities, pending)
        sweeps = 1 if afresh and count > _VAST * max(penalty * volumes.sum(), 1) else _MOST_SWEEPS
        moving = (*rows, visits, pending, communities.view(np.uint32), sweeps)
        if afresh and count > _BLOCK:  # each block has its own communities, so blocks can move side by side
            run_blocks(move_nodes, count, *moving, block=_BLOCK)
        move_nodes(0, count, *moving)
        communities, community_count = _renumber(communities)

        starts, places = members(communities[visits], community_count)
        parts = np.arange(count, dtype=np.int32)
        state = (communities.view(np.uint32), parts.view(np.uint32), volumes.copy(), np.ones(count, np.bool_))
        block = community_count // _JOBS + 1 if count > _BLOCK else community_count
        run_blocks(refine, community_count, *rows, starts, visits[places], *state, block=block)
        parts, part_count = _renumber(parts)
        if part_count == count:
            break
        levels.append(parts)
        graph, volumes = contract(graph, parts, part_count), np.bincount(parts, volumes)
        inherited = np.empty(part_count, np.int32)
        inherited[parts] = communities
        communities = inherited
    for finer in reversed(levels):
        parts = parts[finer]
    return parts


def _visiting_order(count: int, random: np.random.Generator) -> np.ndarray:
    visits = np.arange(count, dtype=np.uint32)
    whole = count // _WINDOW * _WINDOW
    windows = visits[:whole].reshape(-1, _WINDOW)
    random.permuted(windows, axis=1, out=windows)
    random.shuffle(visits[whole:])
    return visits


def _renumber(labels: np.ndarray) -> tuple[np.ndarray, int]:
    """Close the gaps between labels that are below their own count."""
    used = np.zeros(len(labels), np.bool_)
    used[labels] = True
    numbers = np.cumsum(used, dtype=np.int32)
    return numbers[labels] - 1, int(numbers[-1])
