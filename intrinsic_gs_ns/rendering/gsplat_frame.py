"""The CUDA back end."""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import gsplat
import numpy as np
import torch

from ..scene import Camera, Gaussians, RasterRules
from ..scene.harmonics import shade
from .frame import Frame

DEVICE = "cuda"
_CHANNELS = (1, 2, 3, 4, 8, 16, 32)
"""Every gsplat has kernels for these counts. Releases pad the others, but its main branch refuses them."""


def _upload(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32, device=DEVICE)


class _Uploaded:
    """The usable Gaussians on the device, about their median so that float32 holds far-off scenes."""

    def __init__(self, gaussians: Gaussians) -> None:
        self.rows = np.flatnonzero(gaussians.usable)
        self._kept = gaussians.take(self.rows)
        self.origin = np.median(self._kept.means, axis=0) if len(self.rows) else np.zeros(3)
        self.means = _upload(self._kept.means - self.origin)
        # gsplat would normalise sheared quaternions, so it gets covariances.
        self.covariances = _upload(self._kept.covariances())
        self.opacities = _upload(self._kept.opacities)

    @cached_property
    def harmonics(self) -> tuple[torch.Tensor, torch.Tensor]:
        return _upload(self._kept.sh_dc), _upload(self._kept.sh_rest)


_uploads: WeakKeyDictionary[Gaussians, _Uploaded] = WeakKeyDictionary()


class GsplatFrame(Frame):
    """Each set of Gaussians is uploaded once, however many views are drawn of it."""

    def __init__(self, gaussians: Gaussians, camera: Camera, rules: RasterRules) -> None:
        super().__init__(gaussians, camera, rules)
        if gaussians not in _uploads:
            _uploads[gaussians] = _Uploaded(gaussians)
        self._scene = _uploads[gaussians]

    def _rasterize(self, colours: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(H, W, C) and (H, W, 1) alpha."""
        scene, camera = self._scene, self.camera
        pose = camera.world_to_camera.copy()
        pose[:3, 3] += pose[:3, :3] @ scene.origin
        channels = colours.shape[1]
        padding = next(count for count in _CHANNELS if count >= channels) - channels
        unused: Any = None
        image, alpha, _ = gsplat.rasterization(
            means=scene.means,
            quats=unused,
            scales=unused,
            covars=scene.covariances,
            # The kernel's own cap is fixed. Capping the peak instead differs by under 0.01 alpha.
            opacities=scene.opacities.clamp(max=self.rules.max_alpha),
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
        return image[0, ..., :channels], alpha[0]

    def _download(self, colours: torch.Tensor) -> np.ndarray:
        return torch.cat(self._rasterize(colours), -1).cpu().numpy()

    def rgba(self) -> np.ndarray:
        offsets = self._scene.means - _upload(self.camera.position - self._scene.origin)
        return self._download(shade(torch, *self._scene.harmonics, offsets))

    def blend(self, colours: np.ndarray) -> np.ndarray:
        return self._download(_upload(colours[self._scene.rows]))

    def weights(self, mask: np.ndarray | None = None) -> np.ndarray:
        # The image is linear in colour, so its gradient is the blend weight.
        with torch.enable_grad():
            colours = torch.ones((len(self._scene.rows), 1), device=DEVICE, requires_grad=True)
            image = self._rasterize(colours)[0][..., 0]
            (gradient,) = torch.autograd.grad(
                (image if mask is None else image * _upload(mask)).sum(), colours
            )
        sums = np.zeros(len(self.gaussians), np.float32)
        sums[self._scene.rows] = gradient[:, 0].cpu().numpy()
        return sums

    def label_map(self, labels: np.ndarray) -> np.ndarray:
        """One pass for each bit of the largest label, and one check for each label that the bits spell.

        A label with over half of a pixel's weight carries the vote on each of its bits. Where no label has
        that much, the bits spell some other number, so candidates are confirmed 32 at a time.
        """
        drawn = torch.tensor(labels[self._scene.rows].clip(0), dtype=torch.int64, device=DEVICE)
        places = 2 ** torch.arange(max(1, int(labels.max(initial=0)).bit_length()), device=DEVICE)
        votes, _ = self._rasterize((drawn[:, None] & places).bool().float())
        spelled = ((votes > 0.5) * places).sum(-1)
        image = torch.zeros_like(spelled)
        candidates = spelled.unique()
        for chunk in candidates[torch.isin(candidates, drawn)].split(_CHANNELS[-1]):
            if len(chunk):
                weight, winner = self._rasterize((drawn[:, None] == chunk).float())[0].max(-1)
                image = torch.where(weight > 0.5, chunk[winner], image)
        return image.int().cpu().numpy()
