"""What lies between two regions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .sums import sum_by

# The columns of a border. The first five count pairs of adjacent pixels.
COLUMNS = 8
(
    ADJACENT,
    CONTACT,  # with no step in depth between them
    ALIKE,  # in contact, and of one colour
    CARRIES,  # in contact, where the second region rises from a level surface of the first
    RESTS,  # the other way round
    LINKS,  # summed affinity of neighbouring Gaussians
    STRAINED,  # touch, times how much the two sides' distance changes over time
    TIED,  # moving as one rigid body, wherever they are
) = range(COLUMNS)
_SWAPPED = [ADJACENT, CONTACT, ALIKE, RESTS, CARRIES, LINKS, STRAINED, TIED]


@dataclass(frozen=True, eq=False)
class Borders:
    first: np.ndarray
    """(E,) int64 regions."""
    second: np.ndarray
    sums: np.ndarray
    """(E, columns) float64."""

    def __len__(self) -> int:
        return len(self.first)

    @staticmethod
    def of(first: np.ndarray, second: np.ndarray, column: int, values: np.ndarray | float) -> Borders:
        sums = np.zeros((len(first), COLUMNS))
        sums[:, column] = values
        return Borders(first.astype(np.int64), second.astype(np.int64), sums)

    @staticmethod
    def joined(parts: list[Borders]) -> Borders:
        """All the parts' evidence, each pair once with the lower region first."""
        first, second, sums = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("first", "second", "sums")
        )
        apart = first != second
        ordered = Borders(first[apart], second[apart], sums[apart]).swapped((first > second)[apart])
        keys, groups = np.unique(ordered.first << 32 | ordered.second, return_inverse=True)
        return Borders(keys >> 32, keys & 0xFFFFFFFF, sum_by(groups, ordered.sums, len(keys)))

    def swapped(self, where: np.ndarray) -> Borders:
        sums = np.where(where[:, None], self.sums[:, _SWAPPED], self.sums)
        return Borders(
            np.where(where, self.second, self.first), np.where(where, self.first, self.second), sums
        )

    def smaller_first(self, sizes: np.ndarray) -> Borders:
        return self.swapped(sizes[self.first] > sizes[self.second])

    def pooled(self, groups: np.ndarray) -> Borders:
        return Borders.joined([Borders(groups[self.first], groups[self.second], self.sums)])

    def around(self, column: int, count: int) -> np.ndarray:
        """(count,) a column's sum over all the borders of each region."""
        at_second = self.sums[:, _SWAPPED[column]]
        return np.bincount(self.first, self.sums[:, column], count) + np.bincount(
            self.second, at_second, count
        )

    @property
    def touch(self) -> np.ndarray:
        """(E,) positive: how much of a border there is, whether the views saw it or not."""
        return self.sums[:, CONTACT] + self.sums[:, LINKS] + 1e-3
