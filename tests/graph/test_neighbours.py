import numpy as np
import pytest
from scipy.spatial import cKDTree

from intrinsic_gs_ns.graph import nearest_neighbours, spatial_order


def cloud(kind, count):
    random = np.random.default_rng(count)
    points = random.normal(size=(count, 3))
    if kind == "outliers":
        points[::17] *= 1e12
    elif kind == "repeats":
        points = points[random.integers(0, 1 + count // 50, count)]
    elif kind == "grid":
        points = np.round(points * 2)
    elif kind == "line":
        points = np.arange(count)[:, None] * [1, 0, 0]
    elif kind == "one place":
        points = np.ones((count, 3))
    return points.astype(np.float32)


def assert_nearest(points, queries, indices, squares, *, skip_self):
    all_squares = ((queries[:, None].astype(float) - points) ** 2).sum(axis=-1)
    if skip_self:
        np.fill_diagonal(all_squares, np.inf)
    np.testing.assert_allclose(squares, np.sort(all_squares)[:, : squares.shape[1]], rtol=1e-5)
    np.testing.assert_allclose(squares, np.take_along_axis(all_squares, indices, axis=1), rtol=1e-5)
    assert np.diff(np.sort(indices)).all()


@pytest.mark.parametrize("kind", ["normal", "outliers", "repeats", "grid", "line", "one place"])
@pytest.mark.parametrize(("count", "k"), [(1, 5), (2, 5), (3, 20), (32, 31), (33, 1), (700, 20), (500, 90)])
def test_agrees_with_comparing_every_pair(kind, count, k):
    points = cloud(kind, count)
    indices, squares = nearest_neighbours(points, k)
    assert indices.shape == (count, min(k, count - 1))
    assert_nearest(points, points, indices, squares, skip_self=True)

    queries = cloud("outliers", 100)
    indices, squares = nearest_neighbours(points, k, queries)
    assert indices.shape == (100, min(k, count))
    assert_nearest(points, queries, indices, squares, skip_self=False)


@pytest.mark.parametrize("kind", ["outliers", "repeats"])
def test_agrees_with_scipy_when_threads_share_the_work(kind):
    points = cloud(kind, 30000)
    expected = cKDTree(points).query(points, 11)[0][:, 1:]
    np.testing.assert_allclose(nearest_neighbours(points, 10)[1], expected**2, rtol=1e-5)


def test_nothing_to_search_or_nobody_asking():
    points, nothing = cloud("normal", 5), np.empty((0, 3), np.float32)
    assert nearest_neighbours(nothing, 3)[0].shape == (0, 0)
    assert nearest_neighbours(nothing, 3, points)[0].shape == (5, 0)
    assert nearest_neighbours(points, 3, nothing)[0].shape == (0, 3)


def test_points_that_are_not_finite_never_give_rows_out_of_range():
    points = cloud("normal", 500)
    points[::3], points[1::7] = np.nan, np.inf
    indices, _ = nearest_neighbours(points, 10)
    assert indices.min() >= 0 and indices.max() < 500


def test_spatial_order_keeps_near_points_near_despite_outliers():
    points = cloud("outliers", 20000)
    order = spatial_order(points)
    assert np.array_equal(np.sort(order), np.arange(20000))
    nearest = nearest_neighbours(points[order], 1)[0][:, 0]
    assert np.median(np.abs(nearest - np.arange(20000))) < 32


def test_copies_of_one_position_make_no_hubs():
    points = cloud("normal", 20000)
    points[::2] = 0
    assert np.bincount(nearest_neighbours(points, 10)[0].ravel()).max() < 1000
