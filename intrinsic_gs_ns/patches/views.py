"""Which views the default method looks through."""

import numpy as np

from ..scene import Camera

_LONGEST_SIDE = 400


def view_count(gaussian_count: int) -> int:
    """Larger scenes hold more to see, though most of their extra Gaussians are only finer detail."""
    return int(np.clip(32 * np.sqrt(gaussian_count / 120_000), 32, 128))


def spread_views(cameras: tuple[Camera, ...], count: int, seed: int) -> tuple[Camera, ...]:
    """Cameras as unlike one another as possible, all on one size of pixel grid, since cues count pixels."""
    positions = np.array([camera.position for camera in cameras])
    positions -= positions.mean(axis=0)
    spread = np.sqrt((positions**2).sum(axis=1).mean()) or 1.0
    poses = np.c_[positions / spread, [camera.world_to_camera[2, :3] for camera in cameras]]
    chosen = [int(np.random.default_rng(seed).integers(len(cameras)))]
    gaps = np.full(len(cameras), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, ((poses - poses[chosen[-1]]) ** 2).sum(axis=1))
        if gaps.max() < 1e-12:  # a fixed rig repeats its poses
            break
        chosen.append(int(gaps.argmax()))
    return tuple(_on_standard_grid(cameras[index]) for index in chosen)


def _on_standard_grid(camera: Camera) -> Camera:
    factor = _LONGEST_SIDE / max(camera.width, camera.height)
    return camera.resized(max(1, round(camera.width * factor)), max(1, round(camera.height * factor)))
