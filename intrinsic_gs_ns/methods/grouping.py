"""What a method finds: Gaussians in leaves, and a merge tree that holds every granularity at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

FINEST, COARSEST = -4.0, 4.0
"""The granularities that users can ask for: parts below zero, objects at zero, groups above."""


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A binary forest. Nodes below `leaf_count` are leaves, and merge m makes node `leaf_count + m`."""

    leaf_count: int
    merges: np.ndarray
    """(M, 2) int32: the two nodes that each merge joins."""
    heights: np.ndarray
    """(M,) float32: the granularity from which each merge holds. No node is lower than its children."""

    @property
    def node_count(self) -> int:
        return self.leaf_count + len(self.merges)

    @cached_property
    def parents(self) -> np.ndarray:
        """(nodes,) int32. A root is its own parent."""
        parents = np.arange(self.node_count, dtype=np.int32)
        parents[self.merges] = np.arange(self.leaf_count, self.node_count)[:, None]
        return parents

    def cut(self, granularity: float = 0.0) -> np.ndarray:
        """(leaves,) int32: the node that each leaf belongs to at this granularity."""
        holds = np.concatenate([np.zeros(self.leaf_count, bool), self.heights <= granularity])
        tops = np.where(holds[self.parents], self.parents, np.arange(self.node_count, dtype=np.int32))
        while not np.array_equal(higher := tops[tops], tops):
            tops = higher
        return tops[: self.leaf_count]

    def totals(self, leaf_values: np.ndarray) -> np.ndarray:
        """Sum (leaves, ...) values over every node, giving (nodes, ...)."""
        totals = np.zeros((self.node_count, *leaf_values.shape[1:]), leaf_values.dtype)
        totals[: self.leaf_count] = leaf_values
        # Each step hands a node's sum so far to the ancestor twice as far up, so a chain takes few steps.
        nodes, above = np.arange(self.node_count), self.parents.copy()
        above[above == nodes] = -1
        while len(nodes := nodes[above[nodes] >= 0]):
            for column in totals.reshape(len(above), -1).T:
                np.add.at(column, above[nodes], column[nodes])
            above[nodes] = above[above[nodes]]
        return totals


KINDS = ("object", "background", "floater")
WEAK_MARGIN = 0.0
"""A segment whose margin is below this is flagged as weakly separated."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """Gaussians in leaves, leaves in a hierarchy, and what is known about each of its nodes."""

    leaf_of_row: np.ndarray
    """(N,) int32 for every input row, or -1 where a row is unassigned. No leaf is empty."""
    hierarchy: Hierarchy
    leaf_pairs: np.ndarray
    """(E, 2) int32: leaves that touch, each pair once."""
    leaf_affinities: np.ndarray
    """(E,) float32: how strongly each pair is joined. Guided splits cut where this is least."""
    margins: np.ndarray
    """(nodes,) float32 in [-1, 1]: how sure the method is that each node is one whole thing."""
    kinds: np.ndarray
    """(nodes,) uint8, an index into `KINDS`."""
    moving: np.ndarray
    """(nodes,) bool."""
    up: np.ndarray
    """(3,) the estimated unit up direction."""
    visibility: np.ndarray | None = None
    """(N,) float32: each row's blend weight, summed over the views, where the method measured it."""
