"""Image files. Pillow reads the header alone first, so an oversized image is refused before it is decoded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ..errors import InputError
from ..limits import MAX_IMAGE_PIXELS, check_limit
from .faults import quietly, reading

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow hands some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "PPM")


@contextmanager
def open_image(source: Path | BinaryIO, pixel_limit: int = MAX_IMAGE_PIXELS) -> Iterator[Image]:
    import PIL.Image
    import PIL.WebPImagePlugin  # or Pillow would load all of its formats to find this one

    try:
        with quietly():
            image = PIL.Image.open(source, formats=_FORMATS)
    except PIL.Image.DecompressionBombError as error:
        raise InputError(f"it claims more pixels than the limit of {MAX_IMAGE_PIXELS:,}") from error
    except PIL.UnidentifiedImageError as error:
        raise InputError(f"it is damaged, or is none of these images: {', '.join(_FORMATS)}") from error
    with image:
        check_limit(image.width * image.height, min(pixel_limit, MAX_IMAGE_PIXELS), "pixels")
        yield image


def image_size(path: Path) -> tuple[int, int]:
    """(width, height)."""
    with reading(path), open_image(path) as image:
        return image.size


def read_image(path: Path) -> np.ndarray:
    """(H, W) or (H, W, C) as stored, in RGB order. A palette gives indices; one bit gives 0 and 255."""
    with reading(path), open_image(path) as image:
        return np.array(image.convert("L") if image.mode == "1" else image)
