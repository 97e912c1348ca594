"""splatfacto, with a "Segment now" button in its viewer. It trains exactly as splatfacto does.

Every nerfstudio command imports this module, so the rest of the package loads only once a viewer starts.
"""

from __future__ import annotations

import copy
from typing import Any

from nerfstudio.engine.trainer import Trainer, TrainerConfig
from nerfstudio.models.splatfacto import SplatfactoModel
from nerfstudio.plugins.types import MethodSpecification
from nerfstudio.viewer.viewer_elements import ViewerControl


def with_panel(splatfacto: TrainerConfig) -> MethodSpecification:
    config = copy.deepcopy(splatfacto)
    config.method_name = "splatfacto-intrinsic"
    config._target = PrivateViewerTrainer
    config.pipeline.model._target = IntrinsicModel
    config.viewer.websocket_host = "127.0.0.1"
    return MethodSpecification(config, "splatfacto, with a panel that splits the scene into objects.")


class PrivateViewerTrainer(Trainer):
    def setup(self, test_mode: Any = "val") -> None:
        viewer = self.config.viewer
        if not self.config.is_viewer_enabled() or viewer.make_share_url or self.local_rank:
            super().setup(test_mode)
            return
        from ..viewer.compat import disable_sharing
        from ..viewer.network import free_port, guarded

        # Given no port, nerfstudio looks for one by binding every interface.
        wanted = viewer.websocket_port_default if viewer.websocket_port is None else viewer.websocket_port
        viewer.websocket_port = free_port(viewer.websocket_host, wanted)
        with guarded(viewer.websocket_host):
            super().setup(test_mode)
        disable_sharing(self.viewer_state.viser_server)


class IntrinsicModel(SplatfactoModel):
    def populate_modules(self) -> None:
        super().populate_modules()
        self.segment_now = _PanelHook()


class _PanelHook(ViewerControl):
    """nerfstudio's viewer finds this among the model's attributes, and hands itself over."""

    def _setup(self, viewer: Any) -> None:
        super()._setup(viewer)
        from .segment_now import add_segment_now

        add_segment_now(viewer)
