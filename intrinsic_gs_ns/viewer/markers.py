"""A box around the selection, and dots where the user clicked. Every viser version draws points alike."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import viser

from ..result.palette import HIGHLIGHT
from ..scene.rotations import upright_axes
from .placement import Placement

_BELONGS, _DOES_NOT = (40, 220, 90), (240, 50, 50)
_SAMPLE = 5000
_LARGEST_MARK = 0.25
_UNIT_BOX = np.array(
    [
        np.roll([along, a, b], axis)
        for axis, a, b, along in itertools.product(range(3), (0, 1), (0, 1), np.linspace(0, 1, 500))
    ]
)


class Markers:
    def __init__(self, server: viser.ViserServer, placement: Placement) -> None:
        self._server, self._placement = server, placement
        self._handles: dict[str, Any] = {}

    def hide(self) -> None:
        for handle in self._handles.values():
            handle.visible = False

    def draw(self, means: np.ndarray, selected: np.ndarray, marks: Sequence[int], up: np.ndarray) -> None:
        rows, axes = np.flatnonzero(selected), upright_axes(self._placement.rotation @ up)
        points = self._placement.to_world(means[rows[:: len(rows) // _SAMPLE + 1]])
        lower, upper = np.nanquantile(points @ axes.T, [0.005, 0.995], axis=0)
        diagonal = float(np.linalg.norm(upper - lower))
        self.hide()
        self._dots("box", (lower + _UNIT_BOX * (upper - lower)) @ axes, np.array(HIGHLIGHT), diagonal / 700)
        if len(marks := list(marks)) > 1:
            colours = np.where(selected[marks, None], _BELONGS, _DOES_NOT)
            self._dots(
                "marks", self._placement.to_world(means[marks]), colours, min(diagonal / 25, _LARGEST_MARK)
            )

    def _dots(self, name: str, points: np.ndarray, colours: np.ndarray, size: float) -> None:
        self._handles[name] = self._server.scene.add_point_cloud(
            f"/selection/{name}",
            points=points.astype(np.float32),
            colors=np.broadcast_to(colours, points.shape).astype(np.uint8, order="C"),
            point_size=size,
            point_shape="circle",
        )
