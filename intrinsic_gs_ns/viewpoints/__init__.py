"""Where to look at a scene from: which way is up, and which cameras to use or invent."""

from .spread import spread_cameras
from .up import estimate_up
from .virtual import showcase_cameras, virtual_cameras

__all__ = ["estimate_up", "showcase_cameras", "spread_cameras", "virtual_cameras"]
