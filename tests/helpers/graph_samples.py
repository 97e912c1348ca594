"""Small graphs, and dense twins of the sparse arithmetic on them."""

import numpy as np

from intrinsic_gs_ns.graph import Graph, nearest_neighbours, spatial_order, symmetric_graph


def dense(graph):
    matrix = np.zeros((len(graph), len(graph)))
    np.add.at(matrix, (np.repeat(np.arange(len(graph)), np.diff(graph.indptr)), graph.indices), graph.weights)
    return matrix


def from_dense(matrix):
    rows, columns = np.nonzero(matrix)
    indptr = np.searchsorted(rows, np.arange(len(matrix) + 1)).astype(np.int64)
    return Graph(indptr, columns.astype(np.int32), matrix[rows, columns].astype(np.float32))


def random_graph(count, seed, *, k=8, zeros=0.0):
    """Neighbours on a sheet, with uneven weights of which a share is zero."""
    random = np.random.default_rng(seed)
    points = random.random((count, 3), np.float32) * np.float32([1, 1, 0.01])
    neighbours, _ = nearest_neighbours(points[spatial_order(points)], k)
    weights = random.random(neighbours.shape, np.float32) ** 2
    return symmetric_graph(neighbours, weights * (random.random(weights.shape) >= zeros))


def dense_objective(matrix, labels, resolution):
    """Equation 4, as it is written."""
    degrees = matrix.sum(axis=1)
    expected = resolution * np.outer(degrees, degrees) / degrees.sum()
    return ((matrix - expected) * (labels[:, None] == labels)).sum() / degrees.sum()


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))
