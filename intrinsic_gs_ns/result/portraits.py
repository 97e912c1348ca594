"""Each object drawn alone, from its best side."""

from collections.abc import Sequence

import numpy as np

from ..threads import map_threads
from .images import over, straight_rgba, to_bytes, write_captions
from .miniature import Miniature
from .segmentation import Segmentation
from .showcase import best_side, framing

_FOV = 30.0
_SURROUNDINGS = 6000
_MOST_TILES = 1000
_SHEET_PIXELS = 1_100_000
_CAPTION = 14
_BACKDROP = (0.72, 0.74, 0.77)
"""Both black and white things stand out from it."""


def thumbnails(result: Segmentation, ids: Sequence[int], size: int = 96) -> list[np.ndarray]:
    """(size, size, 4) uint8 RGBA for each id."""
    scene = Miniature.of(result, None, _SURROUNDINGS)
    return [straight_rgba(image) for image in _portraits(scene, ids, size)]


def object_sheet(miniature: Miniature) -> np.ndarray:
    """(H, W, 3) uint8: a tile for each object, over its id."""
    result = miniature.result
    entries = [entry for entry in result.objects if entry.kind == "object"] or list(result.objects)
    entries = sorted(sorted(entries, key=lambda entry: -entry.size)[:_MOST_TILES])
    count = max(len(entries), 1)
    size = int(np.clip(np.sqrt(_SHEET_PIXELS / count) // 16 * 16, 64, 192))
    columns = int(np.ceil(np.sqrt(1.5 * count))) if count > 4 else count
    width, height = size + 2, size + _CAPTION + 2
    sheet = np.full((-(-count // columns) * height, columns * width, 3), 32, np.uint8)
    images = _portraits(miniature.thinned(_SURROUNDINGS), [entry.id for entry in entries], size)
    captions = []
    for number, (entry, image) in enumerate(zip(entries, images, strict=True)):
        top, left = number // columns * height + 1, number % columns * width + 1
        sheet[top : top + size, left : left + size] = to_bytes(over(image, _BACKDROP))
        sheet[top + size : top + size + _CAPTION, left : left + 6] = entry.colour
        name = "" if entry.name == f"{entry.kind} {entry.id}" else entry.name
        captions.append((f"{entry.id} {name}"[: size // 7], left + 9, top + size))
    return write_captions(sheet, captions)


def _portraits(scene: Miniature, ids: Sequence[int], size: int) -> list[np.ndarray]:
    """As `Frame.blend` gives them."""
    result = scene.result

    def draw(label: int) -> np.ndarray:
        few = Miniature.of(result, result.rows_of(label)[~result.shapes.haze(label)], size**2)
        if not len(few.rows):
            return np.zeros((size, size, 4), np.float32)
        box = result.object(label).box
        is_body = (abs((few.gaussians.means - box.centre) @ box.axes.T) <= 0.51 * box.size).all(axis=1)
        points = few.points[is_body] if is_body.any() else few.points
        points = points[:: len(points) // 1000 + 1]
        (camera,) = framing(few, points, [best_side(few, scene)], fov=_FOV, size=(size, size))
        return few.frame(camera).blend(few.gaussians.colours)

    return map_threads(draw, ids)
