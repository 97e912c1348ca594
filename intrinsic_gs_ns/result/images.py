"""Pictures of labels, and text on pictures."""

import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .palette import palette

_SHADE = np.array([0.299, 0.587, 0.114], np.float32)
_LEAST_ROOM, _AMPLE_ROOM = 6, 16
"""Pixels from a number's centre to the edge of its segment."""
_DIGIT, _LINE = 7, 12
_NUDGES = [(0, 0), (0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, 1), (1, -1), (-1, 1)]


def to_bytes(image: np.ndarray) -> np.ndarray:
    """Values in [0, 1] as uint8."""
    return (np.clip(image, 0, 1) * 255 + 0.5).astype(np.uint8)


def over(blended: np.ndarray, backdrop: tuple[float, float, float]) -> np.ndarray:
    """(H, W, 3) from what `Frame.blend` gives."""
    colour = np.array(backdrop, np.float32)
    return blended @ np.vstack([np.eye(3, dtype=np.float32), -colour]) + colour


def straight_rgba(blended: np.ndarray) -> np.ndarray:
    """(H, W, 4) uint8 from what `Frame.blend` gives. A PNG's colours are not multiplied by its alpha."""
    alpha = blended[..., 3:]
    return to_bytes(np.dstack([blended[..., :3] / np.maximum(alpha, 1e-6), alpha]))


def overlay(colour: np.ndarray, label_map: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8: each object in its own colour, with the shading of the scene."""
    shade = (colour @ _SHADE)[..., None]
    tints = (palette(int(label_map.max())) / np.float32(255))[label_map]
    image = np.where(label_map[..., None] > 0, tints * (0.6 + 0.5 * shade), 0.6 * shade)
    return to_bytes(image)


def numbered_overlay(colour: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The overlay with each larger segment's id written on it, where it is thickest."""
    inside = np.zeros(ids.shape, bool)
    middle = ids[1:-1, 1:-1]
    inside[1:-1, 1:-1] = (middle > 0) & np.logical_and.reduce([middle == side for side in _sides(ids)])
    room = np.zeros(ids.shape, np.uint8)
    for _ in range(_AMPLE_ROOM):
        room += inside
        inside[1:-1, 1:-1] &= np.logical_and.reduce(_sides(inside))
    inner = np.flatnonzero(room >= _LEAST_ROOM)
    inner = inner[np.lexsort((room.flat[inner], ids.flat[inner]))]
    places = []
    for pixels in np.split(inner, np.flatnonzero(np.diff(ids.flat[inner])) + 1) if len(inner) else []:
        roomiest = pixels[room.flat[pixels] == room.flat[pixels[-1]]]
        y, x = divmod(int(roomiest[len(roomiest) // 2]), ids.shape[1])
        places.append((int(ids[y, x]), x, y))
    return write_numbers(overlay(colour, ids), places)


def _sides(image: np.ndarray) -> list[np.ndarray]:
    """The four neighbours of every pixel but those on the border."""
    return [image[:-2, 1:-1], image[2:, 1:-1], image[1:-1, :-2], image[1:-1, 2:]]


def write_numbers(image: np.ndarray, places: Iterable[tuple[int, int, int]]) -> np.ndarray:
    """Write each (number, x, y) on a dark plate. Later ones move aside, or give way where it is crowded."""
    image, taken = image.copy(), np.zeros(image.shape[:2], bool)
    for number, x, y in places:
        plate = np.hstack([_digit(digit) for digit in str(number)])
        height, width = plate.shape[:2]
        for right, down in _NUDGES:
            left = max(min(x - width // 2 + right * (width + 2), image.shape[1] - width), 0)
            top = max(min(y - height // 2 + down * (height + 1), image.shape[0] - height), 0)
            box = np.s_[top : top + height, left : left + width]
            if taken[box].shape == (height, width) and not taken[box].any():
                image[box] = np.maximum(image[box] // 5, plate)
                taken[max(top - 1, 0) : top + height + 1, max(left - 2, 0) : left + width + 2] = True
                break
    return image


def write_captions(image: np.ndarray, captions: Iterable[tuple[str, int, int]]) -> np.ndarray:
    """Write each (text, left, top) in white."""
    canvas = Image.fromarray(image)
    pen = ImageDraw.Draw(canvas)
    for text, left, top in captions:
        pen.text((left, top), text, "white", _font())
    return np.asarray(canvas)


@cache
def _digit(digit: str) -> np.ndarray:
    return write_captions(np.zeros((_LINE, _DIGIT, 3), np.uint8), [(digit, 0, -2)])


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(12)


def write_png(path: Path, image: np.ndarray) -> None:
    """Write (H, W, 3 or 4) uint8, or (H, W) of 8 or 16 bits."""
    Image.fromarray(image).save(path, compress_level=1, compress_type=zlib.Z_RLE)
