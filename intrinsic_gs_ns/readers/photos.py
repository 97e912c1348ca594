"""A camera's photograph, made comparable with a render of that camera."""

from pathlib import Path

import numpy as np

from ..files.faults import reading
from ..files.images import open_image
from ..scene import Camera


def read_photo(camera: Camera, background: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> np.ndarray | None:
    """(H, W, 3) float32 RGB in [0, 1], undistorted and on the camera's grid, or None where there is none."""
    if camera.photo is None:
        return None
    with reading(camera.photo):
        if not camera.photo.is_file():
            return None
        pixels = _read_resized(camera.photo, (camera.width, camera.height))
    if pixels.shape[2] == 4:
        alpha = pixels[..., 3:]
        pixels = pixels[..., :3] * alpha + np.array(background, np.float32) * (1 - alpha)
    return undistort(pixels, camera) if camera.fisheye or any(camera.distortion) else pixels


def _read_resized(path: Path, size: tuple[int, int]) -> np.ndarray:
    from PIL.Image import Resampling

    with open_image(path) as image:
        # A JPEG decodes several times faster at a fraction of its size.
        draft = image.draft("RGB", size)
        if image.mode.startswith("I"):
            image = image.convert("I").point(lambda value: value / 257)
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image = image.resize(size, Resampling.HAMMING, box=draft[1] if draft else None, reducing_gap=2)
        return np.asarray(image) * np.float32(1 / 255)


def undistort(pixels: np.ndarray, camera: Camera) -> np.ndarray:
    import cv2

    intrinsics = camera.intrinsics
    intrinsics[:2, 2] -= 0.5  # OpenCV's pixel centres lie on whole numbers
    model = cv2.fisheye if camera.fisheye else cv2
    size, lens = (camera.width, camera.height), np.array(camera.distortion)
    x, y = model.initUndistortRectifyMap(intrinsics, lens, np.eye(3), intrinsics, size, cv2.CV_32FC1)
    return cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
