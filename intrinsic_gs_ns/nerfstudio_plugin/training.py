"""splatfacto, with a "Segment now" button in its viewer. It trains exactly as splatfacto does.

Every nerfstudio command imports this module, so the rest of the package loads only once a viewer starts.
Saved configs name its classes.
"""

import copy
import functools
import inspect
from typing import Any

from nerfstudio.engine.trainer import Trainer, TrainerConfig
from nerfstudio.models.splatfacto import SplatfactoModel
from nerfstudio.plugins.types import MethodSpecification
from nerfstudio.viewer.viewer import Viewer

PrivateViewerTrainer = Trainer
"""The name in the configs of runs that version 0.1 trained."""


def with_panel(splatfacto: TrainerConfig) -> MethodSpecification:
    config = copy.deepcopy(splatfacto)
    config.method_name = "splatfacto-intrinsic"
    config.pipeline.model._target = IntrinsicModel
    config.viewer.websocket_host = "127.0.0.1"
    return MethodSpecification(config, "splatfacto, with a panel that splits the scene into objects.")


class IntrinsicModel(SplatfactoModel):
    def populate_modules(self) -> None:
        super().populate_modules()
        _extend_viewers()


@functools.cache
def _extend_viewers() -> None:
    """A server can be guarded only as it starts, and nerfstudio calls a model's own hooks after that.

    ns-train and ns-viewer both build the model first, and the viewer of any other model is left alone.
    """
    plain_start = Viewer.__init__

    @functools.wraps(plain_start)
    def start(viewer: Viewer, *args: Any, **options: Any) -> None:
        given = inspect.signature(plain_start).bind(viewer, *args, **options).arguments
        if not isinstance(given["pipeline"].model, IntrinsicModel):
            return plain_start(viewer, *args, **options)
        from .segment_now import start_with_button

        start_with_button(viewer, given, lambda: plain_start(viewer, *args, **options))

    Viewer.__init__ = start
