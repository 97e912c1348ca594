"""Which way is up."""

from collections.abc import Sequence

import numpy as np

from .camera import Camera
from .framing import solid_sample
from .gaussians import Gaussians
from .rotations import unit


def estimate_up(gaussians: Gaussians, cameras: Sequence[Camera] = ()) -> np.ndarray:
    """(3,) a unit vector."""
    if cameras:
        return unit(-np.mean([camera.world_to_camera[1, :3] for camera in cameras], axis=0))
    points = solid_sample(gaussians).means.astype(np.float64)
    if len(points) < 4:
        return np.array([0.0, 0.0, 1.0])
    axis = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    heights = points @ axis
    return axis if heights.mean() > np.median(heights) else -axis
