"""What the user has chosen, and the clicks that chose it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Selection:
    """Any set of rows: whole objects, parts of them or both."""

    mask: np.ndarray
    """(N,) bool."""
    marks: tuple[int, ...] = ()
    """The rows that were clicked, oldest first. One belongs if the mask holds it, and otherwise does not."""
    refined: bool = False
    """It took more than one click."""

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def anchor(self) -> int | None:
        """The latest click that belongs, from which steps through the hierarchy start."""
        return next((row for row in reversed(self.marks) if self.mask[row]), None)

    def stepped_to(self, mask: np.ndarray) -> Selection:
        """Another mask, keeping the marks that it does not contradict."""
        return Selection(mask, tuple(row for row in self.marks if mask[row] == self.mask[row]), True)
