"""Where one view shows an edge in depth or in colour."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from ..readers import read_photo
from ..scene import Camera

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # Rec. 709
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_NOISE = 1e-6


def sobel(image: np.ndarray) -> np.ndarray:
    """(H, W) float32: the gradient's magnitude in an (H, W) image, or in the luminance of an RGB one."""
    grey = np.einsum("hwc,c->hw", image, _LUMINANCE) if image.ndim == 3 else image
    return np.hypot(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))


def normalise(responses: np.ndarray, percentile: float) -> np.ndarray:
    """Scale responses so that the percentile becomes 1, and clip those above it."""
    full = max(float(np.percentile(responses, percentile)), _NOISE * float(responses.max()))
    return np.minimum(responses / np.float32(full or 1), 1)


def find_edge_map(folder: Path, camera: Camera) -> Path:
    """The image in `folder` that has the name of the camera's photograph."""
    for suffix in _SUFFIXES:
        if (path := folder / f"{camera.name}{suffix}").is_file():
            return path
    raise InputError(
        f"{folder}: no edge map {camera.name}.png; give one for each training view, bright on edges"
    )


def read_edge_map(path: Path, camera: Camera) -> np.ndarray:
    """(H, W) float32: another detector's response to the photograph, undistorted to the camera's grid."""
    image = read_photo(replace(camera, photo=path), (0.0, 0.0, 0.0))
    if image is None:
        raise InputError(f"{path}: this edge map cannot be read")
    return image.mean(axis=2)
