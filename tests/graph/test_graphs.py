import numpy as np
import pytest
from graph_samples import dense, random_graph

from intrinsic_gs_ns.graph import contract, nearest_neighbours, symmetric_graph


@pytest.mark.parametrize("count", [1, 2, 5, 300])
def test_both_directions_are_joined_by_their_maximum(count):
    random = np.random.default_rng(count)
    neighbours, _ = nearest_neighbours(random.random((count, 3), np.float32), 20)
    weights = random.random(neighbours.shape, np.float32)
    directed = np.zeros((count, count))
    np.put_along_axis(directed, neighbours, weights, axis=1)
    graph = symmetric_graph(neighbours, weights)
    np.testing.assert_array_equal(dense(graph), np.maximum(directed, directed.T))


def test_edges_and_volumes_describe_the_matrix():
    graph = random_graph(200, 0)
    pairs, weights = graph.edges()
    upper = np.zeros((200, 200))
    np.add.at(upper, tuple(pairs.T), weights)
    np.testing.assert_array_equal(upper, np.triu(dense(graph)))
    np.testing.assert_allclose(graph.volumes(), dense(graph).sum(axis=1))


@pytest.mark.parametrize("count", [300, 5000])
def test_contraction_sums_the_edges_between_labels(count):
    graph = random_graph(count, 1, zeros=0.3)
    labels = np.random.default_rng(0).integers(0, 40, count)
    pairs, weights = graph.edges()
    expected = np.zeros((42, 42))
    np.add.at(expected, tuple(labels[pairs].T), weights)
    expected += expected.T
    np.fill_diagonal(expected, 0)
    contracted = contract(graph, labels, 42)
    np.testing.assert_allclose(dense(contracted), expected, rtol=1e-6)
    assert len(contracted.weights) == np.count_nonzero(expected)
