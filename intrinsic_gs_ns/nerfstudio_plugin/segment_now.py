"""Segmenting the model that a nerfstudio viewer shows, while it trains or afterwards."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

from nerfstudio.viewer.viewer import Viewer

from ..api import segment
from ..errors import InputError
from ..readers.tensors import scene_from_splats
from ..scene import RasterRules, Scene
from ..viewer.network import LOOPBACK, free_port, is_loopback, start_guarded
from ..viewer.panel import Panel
from .cameras import from_nerfstudio
from .painted import PaintedModel, add_panel

FOLDER = "objects"
"""Within the run's folder. It holds a result for each step that was segmented."""


def start_with_button(viewer: Viewer, arguments: dict[str, Any], start: Callable[[], None]) -> None:
    """Start a viewer. The panel hands out and writes files, so it comes only with a guarded server.

    `start` runs nerfstudio's own constructor, with these `arguments`.
    """
    config, obstacle = arguments["config"], None
    host = config.websocket_host
    if arguments.get("share"):
        obstacle = "leave out `--viewer.make-share-url`"
    elif arguments.get("trainer") is None and not is_loopback(host):
        # ns-viewer listens to the whole network unless told not to. ns-train does so only if told to.
        obstacle = f"add `--viewer.websocket-host {LOOPBACK}`"
    if obstacle:
        start()
        order = viewer.stats_markdown.order + 0.25
        viewer.viser_server.gui.add_markdown(f"For the Objects panel, {obstacle}.", order=order)
        return

    # Given no port, nerfstudio looks for one by binding every interface.
    port = config.websocket_port_default if config.websocket_port is None else config.websocket_port
    config.websocket_port = free_port(host, port)
    start_guarded(host, start, lambda _: viewer.viser_server)
    _SegmentNow(viewer, viewer.stats_markdown.order + 0.25)


class _Shown(NamedTuple):
    step: int
    model: PaintedModel
    panel: Panel
    gui_folder: Any


class _SegmentNow:
    def __init__(self, viewer: Viewer, order: float) -> None:
        self._viewer, self._live = viewer, viewer.get_model()
        self._shown: _Shown | None = None
        self._lock = threading.Lock()
        gui = viewer.viser_server.gui
        self._button = gui.add_button("Segment now", hint="Pauses training", order=order)
        self._status = gui.add_text("Result", "", disabled=True, visible=False, order=order + 0.1)
        self._button.on_click(self._on_click)
        viewer.get_model = self._model_to_draw

    def _model_to_draw(self) -> Any:
        """Training adds and removes Gaussians, so the objects hold only until its next step."""
        with self._lock:
            if self._shown and self._shown.step != self._live.step:
                self._close_panel()
            return self._shown.model if self._shown else self._live

    def _close_panel(self) -> None:
        if self._shown:
            self._shown.gui_folder.remove()
            self._shown.panel.close()
            self._shown = None

    def _on_click(self, _: Any) -> None:
        if self._button.disabled:
            return
        self._button.disabled = self._status.visible = True
        try:
            self._segment()
        except InputError as error:
            self._status.value = str(error)
        finally:
            self._button.disabled = False

    def _segment(self) -> None:
        viewer = self._viewer
        if viewer.trainer is not None and viewer.trainer.training_state == "training":
            viewer.toggle_pause_button()
            viewer.trainer.training_state = "paused"
        with viewer.train_lock or nullcontext():
            scene, step = self._snapshot(), self._live.step
        # A model that ns-viewer loaded does not know its step.
        folder = viewer.log_filename.parent / FOLDER / f"step-{step if viewer.trainer else viewer.step:09d}"
        with self._lock:
            self._close_panel()  # it may still be writing to that folder
        result = segment(scene, output_dir=folder, on_stage=self._show_stage)
        painted = PaintedModel(scene)
        with self._lock:
            self._shown = _Shown(step, painted, *add_panel(viewer, result, painted))
        self._status.value = str(result.folder)
        viewer._trigger_rerender()

    def _show_stage(self, name: str) -> None:
        self._status.value = f"Working: {name}"

    def _snapshot(self) -> Scene:
        model = self._live
        splats = {name: getattr(model, name) for name in ("means", "quats", "scales", "opacities")}
        scene = scene_from_splats(splats | {"sh0": model.shs_0, "shN": model.features_rest})
        return replace(
            scene,
            cameras=from_nerfstudio(self._viewer.pipeline.datamanager.train_dataset.cameras),
            rules=RasterRules(antialiased=model.config.rasterize_mode == "antialiased"),
        )
