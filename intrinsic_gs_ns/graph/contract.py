"""The graph between groups of nodes."""

import numpy as np

from ..threads import kernel, run_blocks
from .symmetric import Graph

_JOBS = 16


def members(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sort nodes by their (N,) labels: (count + 1,) int64 where each label starts, and (N,) uint32 nodes."""
    starts = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(labels, minlength=count), out=starts[1:])
    nodes = np.empty(len(labels), np.uint32)
    _place_members(labels, starts.copy(), nodes)
    return starts, nodes


def contract(graph: Graph, labels: np.ndarray, count: int) -> Graph:
    """One node for each of `count` labels. Edges between two labels are summed; the others are dropped."""
    labels = np.require(labels, np.int32, ["C", "W"])
    indptr = np.zeros(count + 1, np.int64)
    arguments = (graph.indptr, graph.indices.view(np.uint32), graph.weights, labels.view(np.uint32))
    block = count // _JOBS + 1 if len(graph) > 4096 else count
    rows = run_blocks(_sum_edges, count, *arguments, *members(labels, count), indptr[1:], block=block)
    indices, weights = (np.concatenate(part) for part in zip(*rows, strict=True))
    return Graph(np.cumsum(indptr), indices, weights)


@kernel
def _place_members(labels: np.ndarray, ends: np.ndarray, nodes: np.ndarray) -> None:
    for node in range(len(labels)):
        nodes[ends[labels[node]]] = node
        ends[labels[node]] += 1


@kernel
def _sum_edges(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
    degrees: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of some labels, end to end."""
    capacity = 1
    for place in range(starts[start], starts[stop]):
        capacity += indptr[nodes[place] + 1] - indptr[nodes[place]]
    others, summed = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    sums = np.zeros(len(degrees), np.float64)
    size = 0
    for label in range(start, stop):
        touched = size
        for place in range(starts[label], starts[label + 1]):
            node = nodes[place]
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                other = labels[indices[edge]]
                others[np.uint64(touched)] = other
                touched += (sums[other] == 0) & (weights[edge] > 0)
                sums[other] += weights[edge]
        first = size
        for slot in range(first, touched):
            other = np.uint32(others[slot])
            others[size], summed[size] = other, sums[other]
            size += other != label
            sums[other] = 0
        degrees[label] = size - first
    return others[:size], summed[:size]
