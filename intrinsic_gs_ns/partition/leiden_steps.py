"""Leiden's inner loops.

Putting a node in a community gains its edge weight to that community, less `penalty` times both volumes.
Edge weights are summed in a dense array beside a list of the entries touched, so nothing is hashed.
"""

import numpy as np

from ..threads import kernel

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
