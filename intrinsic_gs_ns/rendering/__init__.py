"""Images of Gaussians: gsplat on CUDA, or a numba rasterizer that follows its rules on any CPU."""

import numpy as np

from ..scene import GSPLAT_RULES, Camera, Gaussians, RasterRules
from .device import resolve_device
from .frame import Frame

__all__ = ["Frame", "open_frame", "resolve_device"]


def open_frame(
    gaussians: Gaussians,
    camera: Camera,
    rules: RasterRules = GSPLAT_RULES,
    device: str = "cpu",
    among: np.ndarray | None = None,
) -> Frame:
    """Prepare one view. `device` is what `resolve_device` returned.

    `among` holds the ascending int32 rows to draw, if not all.
    """
    if device == "cuda" and len(gaussians if among is None else among):  # gsplat divides by their number
        from .gsplat_frame import GsplatFrame

        return GsplatFrame(gaussians, camera, rules, among)
    from .cpu_frame import CpuFrame

    return CpuFrame(gaussians, camera, rules, among)
