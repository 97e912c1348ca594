"""Where the scene stands in viser's world, where its cameras look, and which way is up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import viser

from ..editing import Session
from ..editing.picking import pick
from ..errors import InputError
from ..result.showcase import showcase_cameras
from ..scene import Camera, Gaussians
from ..scene.framing import robust_bounds
from ..scene.rotations import unit, upright_axes
from ..scene.scene import MIDDLE_TIME

_RADIUS = 20.0
"""viser keeps covariances as float16, which suits Gaussians of a scene this large."""
_PIXELS = 1000
_FIELDS_OF_VIEW = np.radians([45, 75])
_SNAP = np.cos(np.radians(20))
_FLATNESS = 0.25
"""A surface is at most this thick, as a share of its width."""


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

    def camera_of(self, view: dict[str, Any]) -> Camera:
        """What a page saw, in the scene's frame. `view` is from `currentView` in `page/compat.js`."""
        to_world, pose = np.reshape(view["pose"], (4, 4)), np.eye(4)
        # three.js looks down -z with y up.
        pose[:3, :3] = (to_world[:3, :3] * [1, -1, -1]).T @ self.rotation
        pose[:3, 3] = -pose[:3, :3] @ (to_world[:3, 3] @ self.rotation / self.scale + self.centre)
        focal, width = _PIXELS / 2 / np.tan(np.radians(view["fov"]) / 2), round(_PIXELS * view["aspect"])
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
    gaussians, up = result.scene.at(), result.up
    centre, radius = robust_bounds(gaussians)

    def awkwardness(camera: Camera) -> tuple[float, float]:
        off_centre = 1 - camera.world_to_camera[2, :3] @ unit(centre - camera.position)
        # A 4D scene is sharp only from cameras near its time.
        lateness = abs((MIDDLE_TIME if camera.time is None else camera.time) - MIDDLE_TIME)
        return round(off_centre + lateness, 1), abs(camera.world_to_camera[2, :3] @ up + 0.5)

    cameras = result.scene.cameras or showcase_cameras(result, 1)
    camera = min(cameras or [_from_outside(centre, radius, up)], key=awkwardness)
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


def _from_outside(centre: np.ndarray, radius: float, up: np.ndarray) -> Camera:
    position = centre + radius * (2.5 * upright_axes(up)[0] + up)
    return Camera.looking_at(position, centre, up, fov=60, width=_PIXELS, height=_PIXELS)


def quarter_turned(up: np.ndarray, camera: Camera) -> np.ndarray:
    """The level direction that points right on the screen, or an axis of the scene that is near it."""
    right = camera.world_to_camera[0, :3]
    right = unit(right - (right @ up) * up)
    axis = np.abs(right).argmax()
    return np.eye(3)[axis] * np.sign(right[axis]) if abs(right[axis]) > _SNAP else right


def surface_normal(gaussians: Gaussians, camera: Camera) -> np.ndarray:
    """Of the plane that most of these Gaussians lie in, on the camera's side of it."""
    points = gaussians.means[gaussians.usable].astype(np.float64)
    if len(points) < 10:
        raise InputError("Click a floor or a table top first.")
    points = inliers = points[:: len(points) // 20_000 + 1]
    # Trimmed least squares, so that strays and a table's legs do not tilt the plane.
    for _ in range(8):
        centre = inliers.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(inliers.T))
        distances = np.abs((points - centre) @ axes[:, 0])
        inliers = points[distances <= np.quantile(distances, 0.7)]
    if not variances[0] < _FLATNESS**2 * variances[1]:
        raise InputError("The selection is not flat. Click a floor or a table top.")
    return axes[:, 0] * np.copysign(1, axes[:, 0] @ (camera.position - centre))
