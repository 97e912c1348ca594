"""Cameras for a scene that came without any."""

import numpy as np

from .camera import Camera
from .framing import robust_bounds
from .gaussians import Gaussians
from .rotations import unit


def virtual_cameras(gaussians: Gaussians, up: np.ndarray, count: int) -> tuple[Camera, ...]:
    centre, radius = robust_bounds(gaussians)
    east = unit(np.cross(up, np.eye(3)[np.argmin(np.abs(up))]))
    north = np.cross(up, east)
    cameras = []
    for index in range(count):
        turn, rise = 2.39996 * index, 0.35 + 0.6 * ((0.4 + index * 0.7549) % 1)
        offset = np.cos(rise) * (np.cos(turn) * east + np.sin(turn) * north) + np.sin(rise) * up
        cameras.append(
            Camera.looking_at(centre + 2 * radius * offset, centre, up, fov=55, width=400, height=300)
        )
    return tuple(cameras)
