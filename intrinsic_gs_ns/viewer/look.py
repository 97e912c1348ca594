"""How a session is coloured, whoever draws it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..export.fill import Fill
from ..result import Result
from ..result.palette import HIGHLIGHT, palette
from ..scene import SH_C0, Gaussians
from .placement import Placement

TINTS = {"Scene": 0.0, "Blend": 0.5, "Objects": 0.9}
"""The share of an object's colour in each way of colouring. What remains of the scene's own shows shape."""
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
    fill: Fill | None = None

    @cached_property
    def paints(self) -> tuple[np.ndarray, np.ndarray]:
        """(P, 3) RGB in [0, 1] for each label and, last, for the selection; and the (P,) share of each."""
        colours = np.vstack([palette(int(self.result.labels.max())), HIGHLIGHT]).astype(np.float32) / 255
        shares = np.full(len(colours), self.tint, np.float32)
        # In a blend, the background keeps most of its own colour, so that the objects stand out.
        shares[[entry.id for entry in self.result.objects if entry.kind == "background"]] **= 3
        shares[-1] = _HIGHLIGHT_SHARE
        return colours, shares

    @cached_property
    def paint_of_row(self) -> np.ndarray:
        """(N,) an index into `paints`."""
        return np.where(self.selected, len(self.paints[0]) - 1, self.result.labels)

    def drawn(self) -> np.ndarray:
        """(N,) bool: what is shown, less the shadows that a fill replaces."""
        drawn = self.shown.copy()
        if self.fill is not None:
            drawn[self.fill.replaced] = False
        return drawn

    def patches(self) -> Gaussians | None:
        """The fill's Gaussians, painted as the surface that they were taken from."""
        if self.fill is None or not len(gaussians := self.fill.gaussians):
            return None
        colours, shares = (values[self.paint_of_row[self.fill.sources]] for values in self.paints)
        sh_dc = gaussians.sh_dc + shares[:, None] * ((colours - 0.5) / SH_C0 - gaussians.sh_dc)
        return replace(gaussians, sh_dc=sh_dc, sh_rest=gaussians.sh_rest * (1 - shares[:, None, None]))


class Display(Protocol):
    """What draws the scene beside the panel: the browser, or nerfstudio's renderer."""

    placement: Placement
    note: str
    """Anything that the user should know about the picture."""

    def show(self, look: Look) -> dict[str, Any]:
        """Returns what the pages need for their part of the drawing."""
        ...
