"""The panel, drawn through nerfstudio's viewer."""

from __future__ import annotations

from typing import Any

import numpy as np
from nerfstudio.viewer.viewer import VISER_NERFSTUDIO_SCALE_RATIO, Viewer

from ..editing import Session
from ..result import Result
from ..viewer.look import Look
from ..viewer.panel import Panel
from ..viewer.placement import Placement
from .painted import PaintedModel


class NerfstudioDisplay:
    placement = Placement(np.eye(3), np.zeros(3), VISER_NERFSTUDIO_SCALE_RATIO)
    note = ""

    def __init__(self, viewer: Viewer, model: PaintedModel) -> None:
        self._viewer, self._model = viewer, model

    def show(self, look: Look) -> None:
        self._model.paint(look)
        self._viewer._trigger_rerender()


def add_panel(viewer: Viewer, result: Result, model: PaintedModel) -> tuple[Panel, Any]:
    """Put the panel above nerfstudio's tabs. Returns it and its GUI folder."""
    server = viewer.viser_server
    with server.gui.add_folder("Objects", order=viewer.stats_markdown.order + 0.5) as folder:
        return Panel(server, Session(result), NerfstudioDisplay(viewer, model), colour="Scene"), folder
