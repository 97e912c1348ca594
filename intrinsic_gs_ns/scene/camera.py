"""Pinhole cameras."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .rotations import cross, unit


@dataclass(frozen=True, eq=False)
class Camera:
    """A view in the Gaussians' frame. Pixel centres lie at +0.5."""

    world_to_camera: np.ndarray
    """(4, 4) float64, OpenCV axes: x right, y down, z forward."""
    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    name: str = ""
    """The image's file name, without folder or extension."""
    time: float | None = None
    """In [0, 1], where the dataset gives one."""
    splits: tuple[str, ...] = ("train",)
    """Any of "train" and "test". Some datasets test on training views."""
    photo: Path | None = None
    distortion: tuple[float, ...] = ()
    """The photograph's lens coefficients, in OpenCV's order. Renders are never distorted."""
    fisheye: bool = False
    """The coefficients belong to OpenCV's fisheye model."""

    @staticmethod
    def looking_at(
        position: np.ndarray, target: np.ndarray, up: np.ndarray, *, fov: float, width: int, height: int
    ) -> Camera:
        """A camera with a horizontal field of view of `fov` degrees."""
        forward = unit(np.asarray(target, np.float64) - position)
        right = cross(forward, np.asarray(up))
        if right @ right < 1e-12:
            right = cross(forward, np.eye(3)[np.argmin(np.abs(forward))])
        right = unit(right)
        pose = np.eye(4)
        pose[:3, :3] = [right, cross(forward, right), forward]
        pose[:3, 3] = -pose[:3, :3] @ position
        focal = width / 2 / math.tan(math.radians(fov) / 2)
        return Camera(pose, focal, focal, width / 2, height / 2, width, height)

    @property
    def position(self) -> np.ndarray:
        return -self.world_to_camera[:3, :3].T @ self.world_to_camera[:3, 3]

    @property
    def intrinsics(self) -> np.ndarray:
        """(3, 3), gsplat's K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    def resized(self, width: int, height: int) -> Camera:
        """The same view on another pixel grid."""
        x, y = width / self.width, height / self.height
        return replace(
            self, fx=self.fx * x, fy=self.fy * y, cx=self.cx * x, cy=self.cy * y, width=width, height=height
        )

    def within(self, longest_side: int) -> Camera:
        """The same view, reduced if it is larger than this."""
        factor = min(1.0, longest_side / max(self.width, self.height))
        return self.resized(max(1, round(self.width * factor)), max(1, round(self.height * factor)))

    def centred(self) -> Camera:
        return replace(self, cx=self.width / 2, cy=self.height / 2)
