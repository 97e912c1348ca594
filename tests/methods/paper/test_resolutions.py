from itertools import combinations

import numpy as np
import pytest
from graph_samples import dense, from_dense, random_graph, same_partition

from intrinsic_gs_ns.methods.paper.resolutions import resolution_tree


def join_while_it_pays(matrix, volumes, resolution):
    """The slow twin: try every pair of groups, and join the one that pays at the highest resolution."""
    labels = np.arange(len(matrix))

    def pull(pair):
        first, second = (labels == label for label in pair)
        return volumes.sum() * matrix[first][:, second].sum() / volumes[first].sum() / volumes[second].sum()

    while (best := max(combinations(set(labels), 2), key=pull, default=None)) and pull(best) >= resolution:
        labels[labels == best[0]] = best[1]
    return labels


@pytest.mark.parametrize("seed", range(4))
def test_each_step_halves_the_resolution(seed):
    graph = random_graph(25, seed, k=4)
    volumes = graph.volumes() + 30 * np.random.default_rng(seed).random(25)
    hierarchy, margins = resolution_tree(graph, volumes, 2.0)
    assert np.array_equal(hierarchy.cut(0), np.arange(25))
    for step in (1, 2, 3.5, 9):
        assert same_partition(hierarchy.cut(step), join_while_it_pays(dense(graph), volumes, 2.0 / 2**step))
    assert margins.shape == (hierarchy.node_count,) and np.abs(margins).max() <= 1


def test_margin_compares_the_cut_with_equation_14():
    matrix = np.zeros((4, 4))
    matrix[0, 1], matrix[1, 2] = 1, 12
    _, margins = resolution_tree(from_dense(matrix + matrix.T), np.array([10.0, 30, 40, 20]), 0.5)
    # Right sides: 0.5 * 10 * 30 / 100 = 1.5 against a cut of 1, and 0.5 * 30 * 40 / 100 = 6 against 12.
    np.testing.assert_allclose(margins[:4], [0.5 / 2.5, -6 / 18, -6 / 18, 1], rtol=1e-6)


def test_groups_hold_at_zero_even_if_they_never_touch():
    matrix = np.zeros((5, 5))
    matrix[0, 1] = matrix[1, 0] = 0.1
    hierarchy, _ = resolution_tree(from_dense(matrix), np.full(5, 10.0), 1.0, [[0, 2, 4]])
    assert same_partition(hierarchy.cut(-0.01), range(5))
    assert same_partition(hierarchy.cut(0), [0, 1, 0, 3, 0])
    assert same_partition(hierarchy.cut(99), [0, 0, 0, 3, 0])
