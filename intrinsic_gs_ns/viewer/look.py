"""How a session is coloured, whoever draws it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..result import Result, palette
from .placement import Placement

TINTS = {"Scene": 0.0, "Blend": 0.5, "Objects": 0.9}
"""The share of an object's colour in each way of colouring. What remains of the scene's own shows shape."""
HIGHLIGHT = (255, 245, 130)
_HIGHLIGHT_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Look:
    """All that a display needs for one picture."""

    result: Result
    shown: np.ndarray
    """(N,) bool."""
    selected: np.ndarray
    """(N,) bool."""
    tint: float
    time: float | None = None
    playing: bool = False

    def paints(self) -> tuple[np.ndarray, np.ndarray]:
        """(P, 3) RGB in [0, 1] for each label and, last, for the selection; and the (P,) share of each."""
        colours = np.vstack([palette(int(self.result.labels.max())), HIGHLIGHT]).astype(np.float32) / 255
        shares = np.full(len(colours), self.tint, np.float32)
        # In a blend, the background keeps most of its own colour, so that the objects stand out.
        shares[[entry.id for entry in self.result.objects if entry.kind == "background"]] **= 3
        shares[-1] = _HIGHLIGHT_SHARE
        return colours, shares

    def paint_of_row(self) -> np.ndarray:
        """(N,) an index into `paints`."""
        return np.where(self.selected, self.result.labels.max() + 1, self.result.labels)


class Display(Protocol):
    """What draws the scene beside the panel: the browser, or nerfstudio's renderer."""

    placement: Placement
    note: str
    """Anything that the user should know about the picture."""

    def show(self, look: Look) -> None: ...
