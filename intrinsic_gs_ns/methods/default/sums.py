"""Sums over groups. All evidence is additive, so merging two regions is adding their sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...threads import vector_kernel


@dataclass(frozen=True, eq=False)
class Sums:
    """Named (n,) or (k, n) sums over n regions or borders, in one array so that they pool in one step.

    A border's sums whose names end in `_1` and `_2` belong to its first and its second side.
    """

    places: dict[str, int | slice]
    values: np.ndarray
    """(all, n) float64."""

    @staticmethod
    def of(**sums: np.ndarray) -> Sums:
        places: dict[str, int | slice] = {}
        start = 0
        for name, values in sums.items():
            places[name] = start if values.ndim == 1 else slice(start, start + len(values))
            start += 1 if values.ndim == 1 else len(values)
        return Sums(places, np.ascontiguousarray(np.vstack(list(sums.values())), np.float64))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[self.places[name]]

    def __contains__(self, name: str) -> bool:
        return name in self.places

    def plus(self, **sums: np.ndarray) -> Sums:
        return Sums.of(**{name: self[name] for name in self.places} | sums)

    def pooled(self, groups: np.ndarray, count: int, swapped: np.ndarray | None = None) -> Sums:
        """Add up by (n,) groups, of which `count` is nowhere. `swapped` borders change sides first."""
        pooled = np.zeros((len(self.values), count + 1))
        swapped = np.zeros(len(groups), bool) if swapped is None else swapped
        _add_columns(pooled, groups.astype(np.uint32), self.values, self._opposites, swapped)
        return Sums(self.places, np.ascontiguousarray(pooled[:, :count]))

    @cached_property
    def _opposites(self) -> np.ndarray:
        opposites = np.arange(len(self.values))
        for name, place in self.places.items():
            if name.endswith("_1"):
                other = self.places[name[:-1] + "2"]
                opposites[place], opposites[other] = opposites[other].copy(), opposites[place].copy()
        return opposites


@vector_kernel
def _add_columns(
    pooled: np.ndarray, groups: np.ndarray, values: np.ndarray, opposites: np.ndarray, swapped: np.ndarray
) -> None:
    for row in range(len(values)):
        for item in range(len(groups)):
            pooled[row, groups[item]] += values[opposites[row] if swapped[item] else row, item]


def sum_by(
    groups: np.ndarray,
    values: np.ndarray,
    count: int = 0,
    *,
    weights: np.ndarray | None = None,
    into: np.ndarray | None = None,
) -> np.ndarray:
    """Add up (N, k) float32 values, times any (N,) weights, by their groups, as (count, k) or `into` one."""
    sums = np.zeros((count, values.shape[1]), np.float32) if into is None else into
    _add_rows(sums, groups.astype(np.int32, copy=False), np.ascontiguousarray(values, np.float32), weights)
    return sums


@vector_kernel
def _add_rows(sums: np.ndarray, groups: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> None:
    for row in range(len(groups)):
        group, weight = groups[row], np.float32(1) if weights is None else weights[row]
        for column in range(values.shape[1]):
            sums[group, column] += weight * values[row, column]


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Dot products along the first axis."""
    return np.einsum("i...,i...->...", first, second)


def norm(vectors: np.ndarray) -> np.ndarray:
    """Lengths along the first axis, never quite zero."""
    return np.sqrt(dot(vectors, vectors) + 1e-30)
