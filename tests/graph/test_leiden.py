import numpy as np
import pytest
from graph_samples import dense, dense_objective, from_dense, random_graph, same_partition
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from intrinsic_gs_ns.graph.leiden import leiden, mark_rims, move_nodes, objective
from intrinsic_gs_ns.methods.paper.solvers import reference_leiden


def piece_count(graph, labels):
    pairs, weights = graph.edges()
    inside = pairs[(labels[pairs[:, 0]] == labels[pairs[:, 1]]) & (weights > 0)]
    return connected_components(coo_matrix((np.ones(len(inside)), inside.T), (len(graph),) * 2))[0]


def test_objective_is_equation_4():
    graph = random_graph(200, 0)
    labels = np.arange(200) // 30
    assert objective(graph, labels, 0.7) == pytest.approx(dense_objective(dense(graph), labels, 0.7))


def test_resolution_decides_whether_linked_cliques_part():
    cliques = np.arange(40) // 10
    matrix = (cliques[:, None] == cliques) - np.eye(40)
    for first, second in [(0, 10), (11, 20), (21, 30)]:
        matrix[first, second] = matrix[second, first] = 1
    assert same_partition(leiden(from_dense(matrix), 1.0, seed=0), cliques)
    assert not leiden(from_dense(matrix), 0.001, seed=0).any()


@pytest.mark.parametrize("resolution", [1.0, 30.0])
def test_after_moving_no_node_gains_by_another_move(resolution):
    graph = random_graph(60, 0)
    matrix, volumes = dense(graph), graph.volumes()
    labels, visits = np.zeros(60, np.uint32), np.arange(60, dtype=np.uint32)
    labels[::2] = visits[::2]
    rows = (graph.indptr, graph.indices.view(np.uint32), graph.weights, volumes, resolution / volumes.sum())
    for _ in range(10):
        move_nodes(0, 60, *rows, visits, np.ones(60, bool), labels, 20)
    reached = dense_objective(matrix, labels, resolution)
    for node in range(60):
        for label in [*np.unique(labels), 60]:
            assert (
                dense_objective(matrix, np.where(visits == node, label, labels), resolution) < reached + 1e-6
            )


def test_rims_are_the_nodes_with_a_neighbour_elsewhere():
    graph, labels, marks = random_graph(300, 0), np.int32(np.arange(300) < 5), np.zeros(300, bool)
    mark_rims(0, 300, graph.indptr, graph.indices.view(np.uint32), labels, marks)
    assert np.array_equal(marks, ((dense(graph) > 0) & (labels != labels[:, None])).any(axis=1))
    assert 5 < marks.sum() < 300


@pytest.mark.parametrize("seed", range(12))
def test_communities_are_connected_and_no_two_should_join(seed):
    resolution = [0.03, 1.0, 20.0][seed % 3]
    graph = random_graph(1500, seed, zeros=[0, 0.8][seed % 2])
    labels = leiden(graph, resolution, seed=seed, iterations=1 + seed // 6)
    assert labels.dtype == np.int32
    assert piece_count(graph, labels) == len(np.unique(labels)) == labels.max() + 1

    membership = np.eye(labels.max() + 1)[labels]
    cuts = membership.T @ dense(graph) @ membership
    volumes = cuts.sum(axis=1)
    assert np.triu(cuts - resolution * np.outer(volumes, volumes) / volumes.sum(), 1).max() < 1e-3


@pytest.mark.parametrize(("resolution", "tolerance"), [(0.03, 0.001), (1.0, 0.003), (50.0, 0.005)])
def test_objective_keeps_up_with_leidenalg(resolution, tolerance):
    pytest.importorskip("leidenalg")
    graph = random_graph(10000, 0)
    ours = objective(graph, leiden(graph, resolution, seed=0, iterations=2), resolution)
    assert ours > (1 - tolerance) * objective(graph, reference_leiden(graph, resolution, seed=0), resolution)


def test_labels_follow_the_seed_and_not_the_thread_count(monkeypatch):
    graph = random_graph(150000, 0)  # large enough for several blocks
    runs = []
    for threads in (1, 2, 7):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        runs.append(leiden(graph, 1.0, seed=3, iterations=2))
    assert np.array_equal(runs[0], runs[1]) and np.array_equal(runs[0], runs[2])
    assert piece_count(graph, runs[0]) == runs[0].max() + 1
    assert not np.array_equal(runs[0], leiden(graph, 1.0, seed=4, iterations=2))


@pytest.mark.parametrize("count", [0, 1, 3, 50])
def test_nodes_without_weight_stay_alone(count):
    assert np.array_equal(leiden(random_graph(count, 0, zeros=1), 1.0, seed=0), np.arange(count))
