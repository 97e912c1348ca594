"""The panel's picture, drawn through nerfstudio's viewer by a model with its own copy of the Gaussians."""

import math
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.models.splatfacto import SplatfactoModel, SplatfactoModelConfig
from nerfstudio.viewer.viewer import VISER_NERFSTUDIO_SCALE_RATIO, Viewer

from ..editing import Session
from ..rendering import open_frame, resolve_device
from ..result import Result
from ..scene import SH_C0, Gaussians, Scene
from ..viewer.look import Look
from ..viewer.panel import Panel
from ..viewer.placement import Placement
from .cameras import from_nerfstudio

OUTPUT = "objects"
"""The name of the object colours under "Output type"."""
_CLEAR_LOGIT = -30.0
_FULLY_TRAINED = 10**9

Parameters = dict[str, torch.Tensor]


def add_panel(viewer: Viewer, result: Result, model: PaintedModel) -> tuple[Panel, Any]:
    """Put the panel above nerfstudio's tabs. Returns it and its GUI folder."""
    server = viewer.viser_server
    with server.gui.add_folder("Objects", order=viewer.stats_markdown.order + 0.5) as folder:
        return Panel(server, Session(result), _Display(viewer, model), colour="Scene", embedded=True), folder


class _Display:
    placement = Placement(np.eye(3), np.zeros(3), VISER_NERFSTUDIO_SCALE_RATIO)

    def __init__(self, viewer: Viewer, model: PaintedModel) -> None:
        self._viewer, self._model = viewer, model
        self.note = "" if model.device.type == "cuda" else "The CPU draws this picture, so it is slow."

    def show(self, look: Look) -> dict[str, Any]:
        self._model.paint(look)
        self._viewer._trigger_rerender()
        return {}


def _parameters(gaussians: Gaussians, device: str | torch.device) -> Parameters:
    # At degree 0, splatfacto would read the colours as logits.
    rest = gaussians.sh_rest if gaussians.sh_rest.size else np.zeros((len(gaussians), 3, 3))
    arrays = {
        "means": gaussians.means,
        "quats": gaussians.quats_wxyz,
        "scales": gaussians.log_scales,
        "opacities": gaussians.opacity_logits[:, None],
        "features_dc": gaussians.sh_dc,
        "features_rest": rest,
    }
    return {name: torch.from_numpy(np.asarray(array, "f4")).to(device) for name, array in arrays.items()}


class PaintedModel(SplatfactoModel):
    def __init__(self, scene: Scene) -> None:
        # Unusable rows must be finite as well as clear, or gsplat spreads their NaN.
        self._rows = np.flatnonzero(scene.gaussians.usable)
        self._rules, device = scene.rules, resolve_device("auto")
        self._own = _parameters(scene.gaussians.take(self._rows), device)
        self._painted = self._own, self._own
        config = SplatfactoModelConfig(
            sh_degree=math.isqrt(self._own["features_rest"].shape[1] + 1) - 1,
            rasterize_mode="antialiased" if scene.rules.antialiased else "classic",
        )
        super().__init__(config, scene_box=None, num_train_data=0)
        self.background_color = torch.tensor(scene.background, dtype=torch.float32)
        self.to(device).eval()

    def populate_modules(self) -> None:
        """Only what drawing needs. splatfacto's own would also download a network for its metrics."""
        self.gauss_params = self._own
        self.step, self.crop_box = _FULLY_TRAINED, None
        self.strategy = SimpleNamespace(absgrad=False)

    def paint(self, look: Look) -> None:
        self._painted = self._painted_as(look), self._painted_as(replace(look, tint=1.0))

    def _painted_as(self, look: Look) -> Parameters:
        paints = look.paint_of_row[self._rows]
        colours, shares = look.paints
        colour, share, shown = (
            torch.from_numpy(array).to(self.device)
            for array in (colours[paints], shares[paints, None], look.drawn()[self._rows, None])
        )
        own = self._own
        painted = own | {
            "opacities": torch.where(shown, own["opacities"], _CLEAR_LOGIT),
            "features_dc": torch.lerp(own["features_dc"], (colour - 0.5) / SH_C0, share),
            "features_rest": own["features_rest"] * (1 - share[..., None]),
        }
        if (patches := look.patches()) is None:
            return painted
        return {
            name: torch.cat([painted[name], new]) for name, new in _parameters(patches, self.device).items()
        }

    @torch.no_grad()
    def get_outputs_for_camera(self, camera: Cameras, obb_box: Any = None) -> dict[str, torch.Tensor]:
        images = []
        for parameters in self._painted:
            self.gauss_params = parameters
            images.append(super().get_outputs_for_camera(camera, obb_box))
        return images[0] | {OUTPUT: images[1]["rgb"]}

    def get_outputs(self, camera: Cameras) -> dict[str, torch.Tensor]:
        return super().get_outputs(camera) if self.device.type == "cuda" else self._draw_on_cpu(camera)

    def _draw_on_cpu(self, camera: Cameras) -> dict[str, torch.Tensor]:
        """gsplat, which splatfacto draws with, has no CPU rasterizer."""
        logits = self.opacities[:, 0]
        if self.crop_box is not None:
            logits = torch.where(self.crop_box.within(self.means).ravel(), logits, _CLEAR_LOGIT)
        tensors = (self.means, self.quats, self.scales, logits, self.features_dc, self.features_rest)
        gaussians = Gaussians(*(tensor.numpy() for tensor in tensors))  # type: ignore[arg-type]
        frame = open_frame(gaussians, from_nerfstudio(camera)[0], self._rules)
        rgb, depth = frame.colour(tuple(self.background_color.tolist())), frame.depth()[..., None]
        alpha = frame.blend(gaussians.sh_dc)[..., 3:]
        images = {"rgb": rgb, "depth": np.where(alpha > 0, depth, depth.max()), "accumulation": alpha}
        outputs = {name: torch.from_numpy(image) for name, image in images.items()}
        return outputs | {"background": self.background_color.expand(rgb.shape)}
