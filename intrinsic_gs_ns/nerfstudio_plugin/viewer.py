"""A finished result in nerfstudio's viewer.

nerfstudio's own loader runs whatever a config.yml or checkpoint names, so the model is built from the scene
that the result already holds.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..errors import InputError, needing_extra
from ..readers import read_photo
from ..result import Result
from ..scene import Camera
from ..viewer.network import LOOPBACK, free_port, start_guarded
from ..viewer.panel import Panel
from ..viewer.standalone import serve_with

DEFAULT_PORT = 7007
_MOST_CAMERAS = 48
_THUMBNAIL = 100


@contextmanager
def running(result: Result, *, host: str = LOOPBACK, port: int = DEFAULT_PORT) -> Iterator[Panel]:
    """Show a static result for the length of a block."""
    if result.scene.motion is not None:
        raise InputError("nerfstudio cannot draw a 4D scene: view it without --nerfstudio")
    with needing_extra("nerfstudio", "--nerfstudio"):
        from nerfstudio.configs.base_config import ViewerConfig
        from nerfstudio.viewer.viewer import Viewer

    from .cameras import to_nerfstudio
    from .painted import PaintedModel, add_panel

    scene, folder = result.scene, result.folder or Path.cwd()
    model = PaintedModel(scene)
    # The Render and Export tabs suggest commands for the config.yml beside this log, which is never written.
    log = (_run_folder(result) or folder) / ViewerConfig.relative_log_filename
    pipeline = SimpleNamespace(model=model, datamanager=SimpleNamespace(includes_time=False))
    config = ViewerConfig(websocket_host=host, websocket_port=free_port(host, port))
    start = partial(Viewer, config, log, folder, pipeline, train_lock=threading.Lock())
    viewer = start_guarded(host, start, lambda viewer: viewer.viser_server)
    server = viewer.viser_server
    try:
        views = scene.views("train")
        views = views[:: len(views) // _MOST_CAMERAS + 1]
        viewer.init_scene(
            _Thumbnails(views, to_nerfstudio(views) if views else None), train_state="completed"
        )
        viewer.pause_train.visible = False
        panel, _ = add_panel(viewer, result, model)
        # The first view is from among the cameras, whose frustums would fill it.
        viewer.set_camera_visibility(False)
        viewer.toggle_cameravis_button()
        server.on_client_connect(panel.look_from_start)
        with closing(panel):
            yield panel
    finally:
        for renderer in list(viewer.render_statemachines.values()):
            renderer.running = False
            renderer.join()
        server.stop()


def serve(result: Result, *, host: str = LOOPBACK, port: int = DEFAULT_PORT) -> None:
    serve_with(running, result, host, port)


def _run_folder(result: Result) -> Path | None:
    source = result.scene.source
    parents = source.files[0].parents[:2] if source else ()
    return next((parent for parent in parents if (parent / "config.yml").is_file()), None)


class _Thumbnails:
    """As much of a dataset as nerfstudio needs to draw its cameras."""

    def __init__(self, views: Sequence[Camera], cameras: Any) -> None:
        self._views, self.cameras = views, cameras

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, index: int) -> dict[str, Any]:
        import torch

        camera = self._views[index].within(_THUMBNAIL)
        photo = read_photo(camera, (0.0, 0.0, 0.0))
        blank = np.full((camera.height, camera.width, 3), 0.5, np.float32)
        return {"image": torch.from_numpy(blank if photo is None else photo)}
