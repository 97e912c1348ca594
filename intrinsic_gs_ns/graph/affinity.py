"""Undirected weighted graphs, and the graphs between groups of their nodes."""

from dataclasses import dataclass

import numpy as np

from ..threads import kernel, run_blocks


@dataclass(frozen=True, eq=False)
class Graph:
    """Compressed rows. Each edge stands in the rows of both its ends, and no node is joined to itself."""

    indptr: np.ndarray
    """(N + 1,) int64: where each node's row starts."""
    indices: np.ndarray
    """(2E,) int32: the other end of each edge, in no particular order within a row."""
    weights: np.ndarray
    """(2E,) float32, not negative."""

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def volumes(self) -> np.ndarray:
        """(N,) float64: each node's summed edge weight."""
        volumes = np.empty(len(self))
        run_blocks(_sum_rows, len(self), self.indptr, self.weights, volumes)
        return volumes

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge once: (E, 2) int32 with the lower node first, and (E,) float32 weights."""
        rows = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.indptr))
        once = rows < self.indices
        return np.stack([rows[once], self.indices[once]], axis=1), self.weights[once]


def symmetric_graph(neighbours: np.ndarray, weights: np.ndarray) -> Graph:
    """Join each node to its (N, k) distinct neighbours. A mutual pair takes its greater weight."""
    count, k = neighbours.shape
    nodes = np.require(neighbours, np.int32, ["C", "W"]).view(
        np.uint32
    )  # unsigned indices need no sign check
    weights = np.require(weights, np.float32, ["C", "W"])
    greater, one_way = np.empty((count, k), np.float32), np.empty((count, k), np.bool_)
    run_blocks(_match_directions, count, nodes, weights, greater, one_way)
    indptr = np.zeros(count + 1, np.int64)
    _count_reversed(nodes, one_way, indptr[1:])
    indptr[1:] += k
    np.cumsum(indptr, out=indptr)
    graph = Graph(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32))
    run_blocks(_copy_rows, count, nodes, greater, indptr, graph.indices, graph.weights)
    _add_reversed(nodes, greater, one_way, indptr[:-1] + k, graph.indices, graph.weights)
    return graph


@kernel
def _sum_rows(start: int, stop: int, indptr: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for node in range(start, stop):
        total = 0.0
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            total += weights[edge]
        sums[node] = total


@kernel
def _match_directions(
    start: int, stop: int, nodes: np.ndarray, weights: np.ndarray, greater: np.ndarray, one_way: np.ndarray
) -> None:
    k = nodes.shape[1]
    for node in range(np.uint32(start), np.uint32(stop)):
        for slot in range(k):
            other = nodes[node, slot]
            back = np.int32(-1)
            for candidate in range(k):
                back = max(back, np.int32(candidate if nodes[other, candidate] == np.uint32(node) else -1))
            one_way[node, slot] = back < 0
            reverse = weights[other, np.uint32(back * (back > 0))] * np.float32(back >= 0)
            greater[node, slot] = max(weights[node, slot], reverse)


@kernel
def _count_reversed(nodes: np.ndarray, one_way: np.ndarray, counts: np.ndarray) -> None:
    for node in range(len(nodes)):
        for slot in range(nodes.shape[1]):
            counts[nodes[node, slot]] += one_way[node, slot]


@kernel
def _copy_rows(
    start: int,
    stop: int,
    nodes: np.ndarray,
    greater: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
) -> None:
    for node in range(start, stop):
        for slot in range(nodes.shape[1]):
            edge = np.uint64(indptr[node] + slot)
            indices[edge], weights[edge] = nodes[node, slot], greater[node, slot]


@kernel
def _add_reversed(
    nodes: np.ndarray,
    greater: np.ndarray,
    one_way: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
) -> None:
    for node in range(len(nodes)):
        for slot in range(nodes.shape[1]):
            if one_way[node, slot]:
                other = nodes[node, slot]
                indices[ends[other]], weights[ends[other]] = node, greater[node, slot]
                ends[other] += 1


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
