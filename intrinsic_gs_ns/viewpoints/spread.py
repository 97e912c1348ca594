"""A varied few of a dataset's cameras."""

from collections.abc import Sequence

import numpy as np

from ..scene import Camera


def spread_cameras(cameras: Sequence[Camera], count: int, *, first: int = 0) -> tuple[Camera, ...]:
    """Up to `count` cameras, as unlike one another as possible, beginning with number `first`."""
    if not cameras:
        return ()
    positions = np.array([camera.position for camera in cameras])
    positions -= positions.mean(axis=0)
    spread = np.sqrt((positions**2).sum(axis=1).mean()) or 1.0
    poses = np.c_[positions / spread, [camera.world_to_camera[2, :3] for camera in cameras]]
    chosen = [first % len(cameras)]
    gaps = np.full(len(cameras), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, ((poses - poses[chosen[-1]]) ** 2).sum(axis=1))
        if gaps.max() < 1e-12:  # a fixed rig repeats its poses
            break
        chosen.append(int(gaps.argmax()))
    return tuple(cameras[index] for index in chosen)
