"""Images of Gaussians: gsplat on CUDA, or a numba rasterizer that follows its rules on any CPU."""

from ..scene import GSPLAT_RULES, Camera, Gaussians, RasterRules
from .device import resolve_device
from .frame import Frame

__all__ = ["Frame", "open_frame", "resolve_device"]


def open_frame(
    gaussians: Gaussians, camera: Camera, rules: RasterRules = GSPLAT_RULES, device: str = "cpu"
) -> Frame:
    """Prepare one view. `device` is what `resolve_device` returned."""
    if device == "cuda":
        from .gsplat_frame import GsplatFrame

        return GsplatFrame(gaussians, camera, rules)
    from .cpu_frame import CpuFrame

    return CpuFrame(gaussians, camera, rules)
