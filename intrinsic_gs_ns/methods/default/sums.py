"""Sums over groups. All evidence is additive, so merging two regions is adding two rows."""

import numpy as np

from ...threads import vector_kernel


def sum_by(
    groups: np.ndarray, values: np.ndarray, count: int = 0, *, into: np.ndarray | None = None
) -> np.ndarray:
    """Add up (N, ...) values by their (N,) groups, giving (count, ...) float64 or adding to `into`."""
    sums = np.zeros((count, *values.shape[1:])) if into is None else into
    width = int(np.prod(values.shape[1:]))
    rows = np.ascontiguousarray(values, np.float64).reshape(len(values), width)
    _add_rows(sums.reshape(len(sums), width), np.ascontiguousarray(groups, np.int64), rows)
    return sums


@vector_kernel
def _add_rows(sums: np.ndarray, groups: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(groups)):
        group = groups[row]
        for column in range(values.shape[1]):
            sums[group, column] += values[row, column]


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", first, second)
