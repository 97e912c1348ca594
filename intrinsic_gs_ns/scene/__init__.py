"""What every reader produces and every later stage consumes."""

from .camera import Camera
from .gaussians import SH_C0, Gaussians, logit, sigmoid
from .rules import GSPLAT_RULES, INRIA_RULES, RasterRules
from .scene import Motion, Scene, Source

__all__ = [
    "GSPLAT_RULES",
    "INRIA_RULES",
    "SH_C0",
    "Camera",
    "Gaussians",
    "Motion",
    "RasterRules",
    "Scene",
    "Source",
    "logit",
    "sigmoid",
]
