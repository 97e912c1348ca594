"""Which Gaussians lie under the pointer."""

import numpy as np

from ..rendering import open_frame
from ..scene import Camera, Gaussians

_RAY_DEGREES = 0.1
"""About one pixel of a browser window."""
_LEAST_COVER = 0.05
_REACH = 3.5
"""Standard deviations beyond which a Gaussian draws nothing."""


def ray_through(camera: Camera, x: float, y: float) -> np.ndarray:
    """The unit direction through a point of the image, given as fractions of its width and height."""
    local = np.linalg.solve(camera.intrinsics, [x * camera.width, y * camera.height, 1.0])
    return camera.world_to_camera[:3, :3].T @ local / np.linalg.norm(local)


def pick(
    gaussians: Gaussians, shown: np.ndarray, labels: np.ndarray, origin: np.ndarray, direction: np.ndarray
) -> int | None:
    """The row that a ray sees most of, within the object that it sees most of. None if it sees nothing."""
    with np.errstate(all="ignore"):  # unusable rows are not shown
        offsets = gaussians.means - origin.astype(gaussians.means.dtype)
        along = offsets @ direction.astype(offsets.dtype)
        lengths = np.einsum("ij,ij->i", offsets, offsets)
        x, y, z = gaussians.scales.T
        reach = _REACH * np.maximum(np.maximum(x, y), z) + 2 * np.radians(_RAY_DEGREES) * along
        rows = np.flatnonzero(shown & (along > 0) & (lengths - along * along < reach * reach))
    if not len(rows):
        return None
    pixel = Camera.looking_at(origin, origin + direction, np.eye(3)[2], fov=_RAY_DEGREES, width=1, height=1)
    weights = open_frame(gaussians.take(rows).diffuse(), pixel).weights()
    if weights.sum() < _LEAST_COVER:
        return None
    label = np.bincount(labels[rows], weights).argmax()
    return int(rows[np.argmax(weights * (labels[rows] == label))])


def in_rectangle(
    means: np.ndarray, camera: Camera, corners: tuple[float, float, float, float], near: np.ndarray
) -> np.ndarray:
    """(N,) bool: the centres within (left, top, right, bottom), given as fractions of the image.

    If the (N,) mask `near` holds any rows, what lies well before or behind them is left out.
    """
    left, top, right, bottom = corners
    with np.errstate(all="ignore"):
        x, y, depths = camera.intrinsics @ camera.world_to_camera[:3, :3] @ (means - camera.position).T
        x, y = x / (depths * camera.width), y / (depths * camera.height)
        inside = (depths > 0) & (x >= left) & (x <= right) & (y >= top) & (y <= bottom)
    if near.any():
        nearest, farthest = np.quantile(depths[near], [0.02, 0.98])
        slack = np.linalg.norm(means[near].std(axis=0))
        inside &= (depths >= nearest - slack) & (depths <= farthest + slack)
    return inside
