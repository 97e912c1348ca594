"""A balanced k-d tree. Splits are at medians, so outliers and repeated positions cost nothing extra."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..threads import kernel, map_threads

LEAF = 32
"""Points in each leaf but the last. A constant, so that loops over a leaf vectorise."""
_SHARED_LEVELS = 4  # below these, each subtree is one thread's job
_LEVELS_ALONE = 10  # threads would cost such a tree more than they save


class Tree(NamedTuple):
    """Node 1 is the root, and node n has the children 2n and 2n + 1."""

    order: np.ndarray
    """(N,) int32: the input row at each place in the tree."""
    coordinates: np.ndarray
    """(3, leaves * LEAF) float32 in tree order, padded with infinity."""
    spans: np.ndarray
    """(nodes, 2) int32: each node's first place, and the place after its last."""
    boxes: np.ndarray
    """(nodes, 6) float32: the lowest and highest corner of each node's points."""


def spatial_order(points: np.ndarray) -> np.ndarray:
    """(N,) int32: a permutation of finite (N, 3) points that keeps near ones near in memory."""
    return build_tree(points).order


def build_tree(points: np.ndarray) -> Tree:
    count = len(points)
    leaves = max(1, -(-count // LEAF))
    levels = (leaves - 1).bit_length() + 1
    coordinates = np.full((3, leaves * LEAF), np.inf, np.float32)
    coordinates[:, :count] = points.T
    spans = np.zeros((2**levels, 2), np.int32)
    spans[1, 1] = count
    tree = Tree(np.arange(count, dtype=np.int32), coordinates, spans, np.zeros((2**levels, 6), np.float32))
    if levels <= _LEVELS_ALONE:
        _grow(*tree, levels, 1)
        return tree
    for level in range(_SHARED_LEVELS + 1):
        depth = 1 if level < _SHARED_LEVELS else levels - _SHARED_LEVELS
        map_threads(partial(_grow, *tree, depth), range(2**level, 2 ** (level + 1)))
    return tree


@kernel
def _grow(
    order: np.ndarray, coordinates: np.ndarray, spans: np.ndarray, boxes: np.ndarray, depth: int, root: int
) -> None:
    """Bound and split the nodes on `depth` levels, from `root` down."""
    for level in range(depth):
        for node in range(root << level, (root + 1) << level):
            start, stop = int(spans[node, 0]), int(spans[node, 1])
            widest, extent = np.intp(0), np.float32(-1)  # a plain 0 would compile `_split` twice
            for axis in range(3):
                low, high = np.float32(np.inf), np.float32(-np.inf)
                for place in range(np.uint64(start), np.uint64(stop)):
                    value = coordinates[axis, place]
                    low = value if value < low else low
                    high = value if value > high else high
                boxes[node, axis], boxes[node, axis + 3] = low, high
                if high - low > extent:
                    widest, extent = np.intp(axis), high - low
            if stop - start > LEAF:
                middle = start + (stop - start + LEAF - 1) // LEAF // 2 * LEAF
                _split(order, coordinates, widest, start, middle, stop)
                spans[2 * node, 0], spans[2 * node, 1] = start, middle
                spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop


@kernel
def _split(
    order: np.ndarray, coordinates: np.ndarray, axis: np.intp, start: int, middle: int, stop: int
) -> None:
    """Quickselect: move points until none before `middle` is further along `axis` than any after."""
    keys, others, thirds = coordinates[axis], coordinates[(axis + 1) % 3], coordinates[(axis + 2) % 3]
    state = start
    with_equals = False
    pivot = keys[start]
    while start < middle < stop:
        if not with_equals:
            state = (state * 1103515245 + 12345) & 0x7FFFFFFF  # sorted input must not be the worst case
            third = (stop - start) // 3
            first = start + state % max(third, 1)
            a, b, c = keys[first], keys[first + third], keys[first + 2 * third]
            pivot = max(min(a, b), min(max(a, b), c))
        # Every point is swapped, which is faster than a branch that cannot be predicted.
        low = np.uint64(start)
        for place in range(np.uint64(start), np.uint64(stop)):
            key = keys[place]
            keys[place], keys[low] = keys[low], key
            others[place], others[low] = others[low], others[place]
            thirds[place], thirds[low] = thirds[low], thirds[place]
            order[place], order[low] = order[low], order[place]
            low += np.uint64((key < pivot) | (with_equals & (not key > pivot)))
        cut = np.int64(low).item()
        if cut <= middle:
            start, with_equals = cut, cut == start
        elif with_equals:
            return
        else:
            stop = cut
