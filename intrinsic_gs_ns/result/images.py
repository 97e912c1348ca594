"""Pictures of labels."""

from pathlib import Path

import numpy as np

from .palette import palette

_SHADE = np.array([0.299, 0.587, 0.114], np.float32)


def to_bytes(image: np.ndarray) -> np.ndarray:
    """Values in [0, 1] as uint8."""
    return (np.clip(image, 0, 1) * 255 + 0.5).astype(np.uint8)


def overlay(colour: np.ndarray, label_map: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8: each object in its own colour, with the shading of the scene."""
    shade = (colour @ _SHADE)[..., None]
    tints = (palette(int(label_map.max())) / np.float32(255))[label_map]
    image = np.where(label_map[..., None] > 0, tints * (0.6 + 0.5 * shade), 0.6 * shade)
    return to_bytes(image)


def write_png(path: Path, image: np.ndarray) -> None:
    """Write (H, W, 3) uint8 RGB, or (H, W) of 8 or 16 bits."""
    from PIL import Image

    Image.fromarray(image).save(path, compress_level=1)
