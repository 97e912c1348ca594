"""What a preset finds."""

from dataclasses import dataclass

import numpy as np

from .hierarchy import Hierarchy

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
    """(nodes,) float32 in [-1, 1]: how clearly each node stands apart from its closest neighbour."""
    kinds: np.ndarray
    """(nodes,) uint8, an index into `KINDS`."""
    moving: np.ndarray
    """(nodes,) bool."""
    up: np.ndarray
    """(3,) the estimated unit up direction."""
