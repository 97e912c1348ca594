"""Exact nearest neighbours.

`benchmarks/neighbour_search.py` times this beside the libraries, whose searches also take quadratic time
where many points coincide.
"""

import numpy as np

from ..threads import inline_kernel, kernel, run_blocks
from .tree import LEAF, Tree, build_tree

_BLOCK = 8192
_DEEPEST = 32
_SLACK, _WIDER = 1.3, 2.5
"""A search tries this multiple of the last query's squared radius, then a wider one, and then no bound."""


def nearest_neighbours(
    points: np.ndarray, k: int, queries: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The `k` nearest of finite (N, 3) points to each of (Q, 3) queries, nearest first.

    Gives (Q, k) int32 rows of `points` and (Q, k) float32 squared distances. Without queries, each point
    asks for its neighbours, and is not one of them. `k` shrinks to the number of points on offer.
    """
    # In tree order, searches resemble each other.
    return search(build_tree(points), k, None if queries is None else build_tree(queries)[:2])


def search(
    tree: Tree, k: int, queries: tuple[np.ndarray, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The same in a tree. `queries` are (Q,) int32 rows of the answer and their (3, Q) float32 points."""
    rows, coordinates = tree[:2] if queries is None else queries
    count, k = len(rows), max(0, min(k, len(tree.order) - (queries is None)))
    indices, distances = np.empty((count, k), np.int32), np.empty((count, k), np.float32)
    if k:
        arguments = (rows, coordinates, queries is None, *tree, indices, distances)
        run_blocks(_search, count, *arguments, block=_BLOCK)
    return indices, distances


@kernel
def _search(
    start: int,
    stop: int,
    query_rows: np.ndarray,
    queries: np.ndarray,
    skip_self: bool,
    order: np.ndarray,
    coordinates: np.ndarray,
    spans: np.ndarray,
    boxes: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    k = indices.shape[1]
    capacity = 2 * k + 3 * LEAF
    found, found_squares = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    ranked, ranked_squares = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    stack, stack_squares = np.empty(_DEEPEST, np.int32), np.empty(_DEEPEST, np.float32)
    squares = np.empty(LEAF, np.float32)
    bound = np.float32(np.inf)
    query, has_failed = start, False
    while query < stop:
        x, y, z = queries[0, query], queries[1, query], queries[2, query]
        count, depth = 0, 1
        stack[0], stack_squares[0] = 1, 0
        if skip_self and _repeats(coordinates, query, k):
            # Copies of one position take the next copies. If all took the same ones, those would be hubs.
            for slot in range(k):
                found[slot], found_squares[slot] = query + 1 + slot, 0
            count, depth = k, 0
        while depth:
            depth -= 1
            node, gap = np.uint32(stack[depth]), stack_squares[depth]
            while gap < bound and spans[node, 1] - spans[node, 0] > LEAF:
                near = np.uint32(2 * node)
                far = np.uint32(near + 1)
                gap, far_gap = _box_square(boxes, near, x, y, z), _box_square(boxes, far, x, y, z)
                if far_gap < gap:
                    near, far, gap, far_gap = far, near, far_gap, gap
                stack[depth], stack_squares[depth] = far, far_gap
                depth += int(far_gap < bound)
                node = near
            if gap < bound:
                first = np.uint32(spans[node, 0])
                for slot in range(LEAF):
                    dx = coordinates[0, first + slot] - x
                    dy = coordinates[1, first + slot] - y
                    dz = coordinates[2, first + slot] - z
                    squares[slot] = dx * dx + dy * dy + dz * dz
                if skip_self and first <= query < first + LEAF:
                    squares[query - first] = np.inf
                for slot in range(LEAF):
                    found[np.uint32(count)], found_squares[np.uint32(count)] = first + slot, squares[slot]
                    count += squares[slot] < bound
            if count >= 2 * k or (depth == 0 and count >= k):
                _keep_nearest(found, found_squares, count, k, ranked, ranked_squares)
                count, bound = k, found_squares[k - 1]
        if count < k and bound < np.inf:
            bound, has_failed = np.float32(np.inf) if has_failed else bound * np.float32(_WIDER), True
            continue
        row = query_rows[query]
        for slot in range(k):
            # Only points that are not finite can come short of neighbours.
            indices[row, slot] = order[np.uint32(found[slot])] if slot < count else 0
            distances[row, slot] = found_squares[slot] if slot < count else np.inf
        bound *= np.float32(_SLACK)
        query, has_failed = query + 1, False


@inline_kernel
def _repeats(coordinates: np.ndarray, place: int, count: int) -> bool:
    """Whether the `count` points after this place in the tree lie exactly where it does."""
    same = place + count < coordinates.shape[1]
    while same and count:
        for axis in range(3):
            same &= coordinates[axis, place + count] - coordinates[axis, place] == 0
        count -= 1
    return same


@kernel
def _box_square(boxes: np.ndarray, node: np.uint32, x: float, y: float, z: float) -> float:
    """The squared distance from a point to a node's box."""
    dx = min(max(x, boxes[node, 0]), boxes[node, 3]) - x
    dy = min(max(y, boxes[node, 1]), boxes[node, 4]) - y
    dz = min(max(z, boxes[node, 2]), boxes[node, 5]) - z
    return dx * dx + dy * dy + dz * dz


@kernel
def _keep_nearest(
    found: np.ndarray, squares: np.ndarray, count: int, k: int, ranked: np.ndarray, ranked_squares: np.ndarray
) -> None:
    """Sort the nearest `k` candidates to the front. Counting ranks vectorises, and has no branch to miss."""
    for slot in range(LEAF):
        squares[count + slot] = np.inf
    for slot in range(count):
        ranked[slot] = -1
    for slot in range(count):
        square = squares[slot]
        rank = np.int32(0)
        for other in range((count + LEAF - 1) // LEAF * LEAF):
            rank = np.int32(rank + (squares[other] < square))
        while ranked[np.uint32(rank)] >= 0:  # a tie
            rank = np.int32(rank + 1)
        ranked[np.uint32(rank)], ranked_squares[np.uint32(rank)] = found[slot], square
    for slot in range(k):
        found[slot], squares[slot] = ranked[slot], ranked_squares[slot]
