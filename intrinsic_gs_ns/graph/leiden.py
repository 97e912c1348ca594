"""Leiden community detection (Traag, Waltman and van Eck, 2019) on the RB-configuration objective.

Threads only ever work on disjoint communities, in blocks that do not depend on their number, so a seed gives
the same labels for any thread count. It is fastest when neighbours have nearby node numbers.

Putting a node in a community gains its edge weight to that community, less `penalty` times both volumes.
Edge weights are summed in a dense array beside a list of the entries touched, so nothing is hashed.
"""

import numpy as np

from ..threads import kernel, run_blocks
from . import Graph, members
from .affinity import contract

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


_ROUNDING = 1e-6
"""A move must gain this share of the node's volume, or rounding could move it back and forth."""


@kernel
def move_nodes(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    penalty: float,
    visits: np.ndarray,
    pending: np.ndarray,
    communities: np.ndarray,
    sweeps: int,
) -> None:
    """Move pending nodes to their best communities until none wants to move, or `sweeps` are done.

    Only nodes and communities numbered from `start` to `stop` are read or written. Just the nodes with an
    edge that leaves this range are left pending, for a later call that sees the whole graph.
    """
    count = stop - start
    totals, sizes = np.zeros(count, np.float64), np.zeros(count, np.int32)
    for node in range(start, stop):
        totals[communities[node] - start] += volumes[node]
        sizes[communities[node] - start] += 1
    empty, empty_count = np.empty(count + 1, np.uint32), 0
    for number in range(count):
        empty[empty_count] = number
        empty_count += sizes[number] == 0
    links, touched = np.zeros(count, np.float32), np.empty(count + 1, np.uint32)
    on_border = np.zeros(count, np.bool_)

    for _ in range(sweeps):
        moved = False
        for place in range(start, stop):
            node = visits[place]
            if not pending[node]:
                continue
            pending[node] = False
            edges = range(np.uint64(indptr[node]), np.uint64(indptr[node + 1]))
            touched_count = 0
            for edge in edges:
                if np.uint64(indices[edge] - start) >= np.uint64(count):
                    on_border[node - start] = True
                    continue
                community = np.uint32(communities[indices[edge]] - start)
                touched[np.uint32(touched_count)] = community
                touched_count += (links[community] == 0) & (weights[edge] > 0)
                links[community] += weights[edge]

            own = np.uint32(communities[node] - start)
            volume = volumes[node]
            best, best_gain = own, links[own] - penalty * volume * (totals[own] - volume) + _ROUNDING * volume
            if best_gain < 0 and sizes[own] > 1:
                best, best_gain = empty[empty_count - 1], 0.0
            for slot in range(touched_count):
                community = touched[slot]
                gain = links[community] - penalty * volume * totals[community]
                links[community] = 0
                if gain > best_gain:
                    best, best_gain = community, gain
            if best == own:
                continue

            moved = True
            communities[node] = best + start
            empty_count -= sizes[best] == 0
            totals[own] -= volume
            totals[best] += volume
            sizes[own] -= 1
            sizes[best] += 1
            empty[empty_count] = own
            empty_count += sizes[own] == 0
            for edge in edges:
                other = indices[edge]
                if np.uint64(other - start) < np.uint64(count):
                    pending[other] |= communities[other] != best + start
        if not moved:
            break
    for node in range(start, stop):
        pending[node] = on_border[node - start]


@kernel
def mark_rims(
    start: int, stop: int, indptr: np.ndarray, indices: np.ndarray, communities: np.ndarray, marks: np.ndarray
) -> None:
    """Also mark each node that has a neighbour in another community."""
    for node in range(start, stop):
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            if communities[indices[edge]] != communities[node]:
                marks[node] = True
                break


@kernel
def refine(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    penalty: float,
    starts: np.ndarray,
    nodes: np.ndarray,
    communities: np.ndarray,
    parts: np.ndarray,
    totals: np.ndarray,
    alone: np.ndarray,
) -> None:
    """Rebuild some communities from single nodes. Only a node still alone moves, so parts stay connected."""
    links, touched = np.zeros(len(parts), np.float32), np.empty(len(parts) + 1, np.uint32)
    for place in range(starts[start], starts[stop]):
        node = nodes[place]
        if not alone[node]:
            continue
        touched_count = 0
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            other = indices[edge]
            inside = communities[other] == communities[node]
            part = parts[other if inside else node]
            weight = weights[edge] * np.float32(inside)
            touched[np.uint32(touched_count)] = part
            touched_count += (links[part] == 0) & (weight > 0)
            links[part] += weight
        best, best_gain = node, 0.0
        for slot in range(touched_count):
            part = touched[slot]
            gain = links[part] - penalty * volumes[node] * totals[part]
            links[part] = 0
            if gain > best_gain:
                best, best_gain = part, gain
        if best != node:
            parts[node] = best
            totals[best] += volumes[node]
            alone[best] = False
