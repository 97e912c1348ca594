"""What must hold for the cameras of any layout."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...limits import MAX_FRAMES, MAX_IMAGE_PIXELS, check_limit
from ...scene import Camera

# Trainers that number frames from 1 overshoot by a frame.
_LATEST_TIME = 1.1


def checked(cameras: Sequence[Camera]) -> tuple[Camera, ...]:
    """The cameras, each valid and with a name of its own."""
    if not cameras:
        raise InputError("it lists no cameras")
    check_limit(len(cameras), MAX_FRAMES, "cameras")
    poses = np.array([camera.world_to_camera for camera in cameras])
    rotations = poses[:, :3, :3]
    skew = np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    is_rigid = (skew < 0.05) & np.isfinite(poses).all(axis=(1, 2))
    for camera, rigid in zip(cameras, is_rigid, strict=True):
        if not rigid:
            raise InputError(f"the pose of camera {camera.name!r} is not a rotation and a translation")
        numbers = (camera.fx, camera.fy, camera.cx, camera.cy, *camera.distortion)
        if min(camera.fx, camera.fy, camera.width, camera.height) <= 0 or not all(
            abs(x) < 1e9 for x in numbers
        ):
            raise InputError(
                f"camera {camera.name!r} needs a positive size and focal length, and finite values"
            )
        if camera.time is not None and not 0 <= camera.time <= _LATEST_TIME:
            raise InputError(f"camera {camera.name!r} has the time {camera.time}, which is outside 0 to 1")
        check_limit(camera.width * camera.height, MAX_IMAGE_PIXELS, "pixels")
    return _named_apart([replace(c, time=1.0) if c.time and c.time > 1 else c for c in cameras])


def _named_apart(cameras: Sequence[Camera]) -> tuple[Camera, ...]:
    """Renders and masks go by name, so test views keep theirs where they can."""
    everywhere = Counter(camera.name for camera in cameras)
    in_test = Counter(camera.name for camera in cameras if "test" in camera.splits)
    named, taken = [], set(everywhere)
    for index, camera in enumerate(cameras):
        if (in_test if "test" in camera.splits else everywhere)[camera.name] > 1:
            name = f"{camera.photo.parent.name if camera.photo else index}_{camera.name}"
            camera = replace(camera, name=f"{index}_{name}" if name in taken else name)
            taken.add(camera.name)
        named.append(camera)
    return tuple(named)
