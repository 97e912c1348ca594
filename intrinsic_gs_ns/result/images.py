"""Pictures of labels."""

from pathlib import Path

import numpy as np

from .palette import palette

_SHADE = np.array([0.299, 0.587, 0.114], np.float32)
_ROOM_FOR_A_NUMBER = 5


def to_bytes(image: np.ndarray) -> np.ndarray:
    """Values in [0, 1] as uint8."""
    return (np.clip(image, 0, 1) * 255 + 0.5).astype(np.uint8)


def overlay(colour: np.ndarray, label_map: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8: each object in its own colour, with the shading of the scene."""
    shade = (colour @ _SHADE)[..., None]
    tints = (palette(int(label_map.max())) / np.float32(255))[label_map]
    image = np.where(label_map[..., None] > 0, tints * (0.6 + 0.5 * shade), 0.6 * shade)
    return to_bytes(image)


def numbered_overlay(colour: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The overlay with each larger segment's id written on it, where it is thickest."""
    import cv2

    image = overlay(colour, ids)
    is_edge = cv2.morphologyEx(ids.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    room = cv2.distanceTransform(np.pad(~is_edge[1:-1, 1:-1], 1).astype(np.uint8), cv2.DIST_L2, 3)
    inner = np.flatnonzero((room >= _ROOM_FOR_A_NUMBER) & (ids > 0))
    inner = inner[np.argsort(-room.flat[inner], kind="stable")]
    for number, first in zip(*np.unique(ids.flat[inner], return_index=True), strict=True):
        y, x = divmod(int(inner[first]), ids.shape[1])
        (width, height), _ = cv2.getTextSize(str(number), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 1)
        left, base = x - width // 2, y + height // 2
        cv2.rectangle(image, (left - 1, base - height - 1), (left + width, base + 1), (0, 0, 0), cv2.FILLED)
        cv2.putText(
            image, str(number), (left, base), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255,) * 3, 1, cv2.LINE_AA
        )
    return image


def write_png(path: Path, image: np.ndarray) -> None:
    """Write (H, W, 3) uint8 RGB, or (H, W) of 8 or 16 bits."""
    from PIL import Image

    Image.fromarray(image).save(path, compress_level=1)
