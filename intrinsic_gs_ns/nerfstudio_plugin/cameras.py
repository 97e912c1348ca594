"""Between nerfstudio's cameras, which have OpenGL axes, and ours."""

from collections.abc import Sequence

import numpy as np
import torch
from nerfstudio.cameras.cameras import Cameras

from ..scene import Camera

_FLIP = np.diag([1.0, -1.0, -1.0, 1.0])


def from_nerfstudio(cameras: Cameras) -> tuple[Camera, ...]:
    poses = np.tile(np.eye(4), (len(cameras), 1, 1))
    poses[:, :3] = cameras.camera_to_worlds.numpy(force=True)
    columns = (
        getattr(cameras, name).ravel().tolist() for name in ("fx", "fy", "cx", "cy", "width", "height")
    )
    return tuple(Camera(*values) for values in zip(np.linalg.inv(poses @ _FLIP), *columns, strict=True))


def to_nerfstudio(cameras: Sequence[Camera]) -> Cameras:
    poses = np.linalg.inv([camera.world_to_camera for camera in cameras]) @ _FLIP
    columns = {
        name: torch.tensor([float(getattr(camera, name)) for camera in cameras])
        for name in ("fx", "fy", "cx", "cy")
    }
    return Cameras(torch.tensor(poses[:, :3], dtype=torch.float32), **columns)
