"""Growing and shrinking a selection along the hierarchy."""

import numpy as np

from ..methods.grouping import Grouping, Hierarchy

# A binary tree gathers crumbs one at a time. A step worth a click changes this share of the selection.
_NOTABLE = 0.15
_CRUMBS = 0.05


def rings_around(hierarchy: Hierarchy, leaf: int) -> tuple[np.ndarray, int]:
    """How many merges above `leaf` each leaf joins it, and the number given to those that never do."""
    chain = [leaf]
    while (parent := int(hierarchy.parents[chain[-1]])) != chain[-1]:
        chain.append(parent)
    tops = hierarchy.parents.copy()
    tops[chain] = chain
    while not np.array_equal(higher := tops[tops], tops):
        tops = higher
    ring_of_node = np.full(hierarchy.node_count, len(chain), np.int32)
    ring_of_node[chain] = np.arange(len(chain))
    return ring_of_node[tops[: hierarchy.leaf_count]], len(chain)


def parent_of(grouping: Grouping, selected: np.ndarray, anchor: int, shown: np.ndarray) -> np.ndarray:
    """(N,) bool: the selection with what is shown of the next notably larger node above the row `anchor`."""
    rings, never = _row_rings(grouping, anchor)
    size = np.count_nonzero(selected)
    sizes = size + np.bincount(rings[shown & ~selected], minlength=never)[:never].cumsum()
    notable = sizes[min(int(np.searchsorted(sizes, (1 + _NOTABLE) * size)), never - 1)]
    return selected | shown & (rings < np.searchsorted(sizes, (1 + _CRUMBS) * notable, side="right"))


def part_of(grouping: Grouping, selected: np.ndarray, anchor: int) -> np.ndarray:
    """(N,) bool: the largest notably smaller part of the selection that holds the row `anchor`."""
    rings, never = _row_rings(grouping, anchor)
    sizes = np.bincount(rings[selected], minlength=never)[:never].cumsum()
    limit = np.searchsorted(sizes, (1 - _NOTABLE) * np.count_nonzero(selected), side="right")
    return selected & (rings < max(limit, 1))


def _row_rings(grouping: Grouping, anchor: int) -> tuple[np.ndarray, int]:
    leaf = int(grouping.leaf_of_row[anchor])
    if leaf < 0:
        return (grouping.leaf_of_row >= 0).astype(np.int32), 1
    rings, never = rings_around(grouping.hierarchy, leaf)
    # Unassigned rows have leaf -1, which reads the appended entry.
    return np.append(rings, np.int32(never))[grouping.leaf_of_row], never


def main_row(grouping: Grouping, selected: np.ndarray) -> int:
    """A row in the selection's largest part, which stands in for a click."""
    tree, rows = grouping.hierarchy, np.flatnonzero(selected)
    leaves = grouping.leaf_of_row[rows]
    sizes = tree.totals(np.bincount(leaves + 1, minlength=tree.leaf_count + 1)[1:])
    node = int(np.argmax(np.append(sizes * (sizes <= (1 - _NOTABLE) * len(rows)), 0)))
    while tree.leaf_count <= node < tree.node_count:
        node = max(tree.merges[node - tree.leaf_count].tolist(), key=sizes.__getitem__)
    return int(rows[np.argmax(leaves == node)])
