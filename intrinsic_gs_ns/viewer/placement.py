"""Where the scene stands in viser's world, and where its cameras look."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import viser

from ..editing import Session
from ..editing.picking import pick
from ..rendering.viewpoints import showcase_cameras
from ..scene import Camera, Gaussians
from ..scene.framing import robust_bounds
from ..scene.rotations import quats_to_matrices, unit, upright_axes
from ..scene.scene import MIDDLE_TIME

_RADIUS = 20.0
"""viser keeps covariances as float16, which suits Gaussians of a scene this large."""
_PIXELS = 1000
_FIELDS_OF_VIEW = np.radians([45, 75])


@dataclass(frozen=True, eq=False)
class Placement:
    """The similarity `world = scale * rotation @ (scene - centre)`."""

    rotation: np.ndarray
    centre: np.ndarray
    scale: float

    @staticmethod
    def upright(gaussians: Gaussians, up: np.ndarray) -> Placement:
        """Centred, of a convenient size, and with `up` along viser's z."""
        centre, radius = robust_bounds(gaussians)
        return Placement(upright_axes(unit(up.astype(np.float64))), centre, _RADIUS / radius)

    def to_world(self, points: np.ndarray) -> np.ndarray:
        return self.scale * (points - self.centre) @ self.rotation.T

    def camera_of(self, client: viser.ClientHandle) -> Camera:
        """What a page sees, in the scene's frame."""
        camera = client.camera
        pose = np.eye(4)
        pose[:3, :3] = quats_to_matrices(camera.wxyz[None])[0].T @ self.rotation
        pose[:3, 3] = -pose[:3, :3] @ (camera.position @ self.rotation / self.scale + self.centre)
        focal, width = _PIXELS / 2 / np.tan(camera.fov / 2), round(_PIXELS * camera.aspect)
        return Camera(pose, focal, focal, width / 2, _PIXELS / 2, width, _PIXELS)

    def aim(self, client: viser.ClientHandle, view: Viewpoint) -> None:
        with client.atomic():
            client.camera.up_direction = self.rotation @ view.up
            client.camera.position = self.to_world(view.position)
            client.camera.look_at = self.to_world(view.target)
            # A narrow window sees as much across as a square one.
            client.camera.fov = float(2 * np.arctan(np.tan(view.fov / 2) / min(client.camera.aspect, 1)))


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """In the scene's frame. Dragging orbits `target`."""

    position: np.ndarray
    target: np.ndarray
    up: np.ndarray
    fov: float
    """Across the shorter side, in radians."""


def overview(session: Session) -> Viewpoint:
    """A view that the scene was fitted to, or else a virtual one, orbiting what lies at its centre."""
    result = session.result
    gaussians, up = result.scene.at(), result.grouping.up
    centre, radius = robust_bounds(gaussians)

    def awkwardness(camera: Camera) -> tuple[float, float]:
        off_centre = 1 - camera.world_to_camera[2, :3] @ unit(centre - camera.position)
        # A 4D scene is sharp only from cameras near its time.
        lateness = abs((MIDDLE_TIME if camera.time is None else camera.time) - MIDDLE_TIME)
        return round(off_centre + lateness, 1), abs(camera.world_to_camera[2, :3] @ up + 0.5)

    camera = min(result.scene.cameras or showcase_cameras(gaussians, up, 1), key=awkwardness)
    forward = camera.world_to_camera[2, :3]
    row = pick(gaussians, session.present, result.labels, camera.position, forward)
    depth = forward @ ((centre if row is None else gaussians.means[row]) - camera.position)
    fov = np.clip(2 * np.arctan(max(camera.width, camera.height) / 2 / camera.fy), *_FIELDS_OF_VIEW)
    return Viewpoint(camera.position, camera.position + max(depth, 0.05 * radius) * forward, up, float(fov))


def close_up(gaussians: Gaussians, camera: Camera, up: np.ndarray) -> Viewpoint:
    """These Gaussians, filling the view, from the camera's direction."""
    centre, radius = robust_bounds(gaussians)
    fov = 2 * float(np.arctan(min(camera.width, camera.height) / 2 / camera.fy))
    return Viewpoint(centre - camera.world_to_camera[2, :3] * 1.8 * radius / np.tan(fov / 2), centre, up, fov)
