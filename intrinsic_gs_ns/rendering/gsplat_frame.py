"""The CUDA back end."""

import threading
from typing import Any
from weakref import WeakKeyDictionary

import gsplat
import numpy as np
import torch

from ..scene import Camera, Gaussians, RasterRules
from ..scene.harmonics import shade
from .frame import Frame, Trace
from .gsplat_trace import trace
from .projection import shapes

DEVICE = "cuda"
_CHANNELS = (1, 2, 3, 4, 8, 16, 32)
"""Every gsplat has kernels for these counts. Releases pad the others, but its main branch refuses them."""
_one_at_a_time = threading.Lock()
"""Views are traced from many threads, whose lists of hits would not all fit in a small GPU."""


def _upload(array: np.ndarray) -> torch.Tensor:
    """Unusable rows are drawn with no opacity, so their other values need only be finite."""
    return torch.tensor(array, dtype=torch.float32, device=DEVICE).nan_to_num_(0, 0, 0)


class _Uploaded:
    """Gaussians on the device, about their median so that float32 holds far-off scenes."""

    def __init__(self, gaussians: Gaussians) -> None:
        sample = gaussians.means[np.flatnonzero(gaussians.usable)[:: 1 + len(gaussians) // 4096]]
        self.origin = np.median(sample, axis=0) if len(sample) else np.zeros(3)
        self.means = _upload(np.where(gaussians.usable[:, None], gaussians.means - self.origin, 0))
        # gsplat would normalise sheared quaternions, so it gets covariances.
        self.shapes = _upload(shapes(gaussians))
        self._colours: dict[str, torch.Tensor] = {}

    def colours(self, gaussians: Gaussians, name: str) -> torch.Tensor:
        """One of their arrays of colour, at first use. To hold on to the Gaussians would never free them."""
        if name not in self._colours:
            self._colours[name] = _upload(getattr(gaussians, name))
        return self._colours[name]


_uploads: WeakKeyDictionary[Gaussians, _Uploaded] = WeakKeyDictionary()


class GsplatFrame(Frame):
    """Each set of Gaussians is uploaded once, however many views are drawn of it."""

    def __init__(
        self, gaussians: Gaussians, camera: Camera, rules: RasterRules, among: np.ndarray | None = None
    ) -> None:
        super().__init__(gaussians, camera, rules)
        with _one_at_a_time:
            if gaussians not in _uploads:
                _uploads[gaussians] = _Uploaded(gaussians)
        self._scene = _uploads[gaussians]
        self._among = slice(None) if among is None else among
        self._rows = slice(None) if among is None else torch.tensor(among, device=DEVICE)
        self._means, packed = self._scene.means[self._rows], self._scene.shapes[self._rows]
        self._covariances = packed[:, [0, 1, 2, 1, 3, 4, 2, 4, 5]].view(-1, 3, 3)
        self._opacities = packed[:, 6].contiguous()

    def _rasterize(self, colours: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, dict[str, Any]]:
        """(H, W, C), (H, W, 1) alpha, and gsplat's splats and tiles."""
        camera = self.camera
        pose = camera.world_to_camera.copy()
        pose[:3, 3] += pose[:3, :3] @ self._scene.origin
        channels = colours.shape[1]
        padding = next(count for count in _CHANNELS if count >= channels) - channels
        unused: Any = None
        image, alpha, binned = gsplat.rasterization(
            means=self._means,
            quats=unused,
            scales=unused,
            covars=self._covariances,
            # The kernel's own cap is fixed. Capping the peak instead differs by under 0.01 alpha.
            opacities=self._opacities.clamp(max=self.rules.max_alpha),
            colors=torch.nn.functional.pad(colours, (0, padding)),
            viewmats=_upload(pose)[None],
            Ks=_upload(camera.intrinsics)[None],
            width=camera.width,
            height=camera.height,
            near_plane=self.rules.near,
            eps2d=self.rules.blur,
            rasterize_mode="antialiased" if self.rules.antialiased else "classic",
            packed=False,
        )
        return image[0, ..., :channels], alpha[0], binned

    def _download(self, colours: torch.Tensor) -> np.ndarray:
        return torch.cat(self._rasterize(colours)[:2], -1).cpu().numpy()

    def _colours(self, name: str) -> torch.Tensor:
        return self._scene.colours(self.gaussians, name)[self._rows]

    def rgba(self) -> np.ndarray:
        offsets = self._means - _upload(self.camera.position - self._scene.origin)
        return self._download(shade(torch, self._colours("sh_dc"), self._colours("sh_rest"), offsets))

    def blend(self, colours: np.ndarray) -> np.ndarray:
        return self._download(_upload(colours[self._among]))

    def weights(self, mask: np.ndarray | None = None) -> np.ndarray:
        # The image is linear in colour, so its gradient is the blend weight.
        with torch.enable_grad():
            colours = torch.ones((len(self._means), 1), device=DEVICE, requires_grad=True)
            image = self._rasterize(colours)[0][..., 0]
            (gradient,) = torch.autograd.grad(
                (image if mask is None else image * _upload(mask)).sum(), colours
            )
        sums = np.zeros(len(self.gaussians), np.float32)
        sums[self._among] = gradient[:, 0].cpu().numpy()
        return sums

    def trace(self) -> Trace:
        with _one_at_a_time:
            rows = self._rows
            if isinstance(rows, slice):
                rows = torch.arange(len(self._means), dtype=torch.int32, device=DEVICE)
            colours = self._colours("colours")
            return trace(
                self._rasterize(colours)[2], rows, self._covariances, colours, self.camera, self.rules
            )

    def label_map(self, labels: np.ndarray) -> np.ndarray:
        """One pass for each bit of the largest label, and one check for each label that the bits spell.

        A label with over half of a pixel's weight carries the vote on each of its bits. Where no label has
        that much, the bits spell some other number, so candidates are confirmed 32 at a time.
        """
        drawn = torch.tensor(labels[self._among].clip(0), dtype=torch.int64, device=DEVICE)
        places = 2 ** torch.arange(max(1, int(labels.max(initial=0)).bit_length()), device=DEVICE)
        votes = self._rasterize((drawn[:, None] & places).bool().float())[0]
        spelled = ((votes > 0.5) * places).sum(-1)
        image = torch.zeros_like(spelled)
        candidates = spelled.unique()
        for chunk in candidates[torch.isin(candidates, drawn)].split(_CHANNELS[-1]):
            if len(chunk):
                weight, winner = self._rasterize((drawn[:, None] == chunk).float())[0].max(-1)
                image = torch.where(weight > 0.5, chunk[winner], image)
        return image.int().cpu().numpy()
