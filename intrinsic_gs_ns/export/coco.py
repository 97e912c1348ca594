"""Masks and boxes in COCO's format (https://cocodataset.org/#format-data)."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..result.shapes import rows_by_label
from .selection import Selected


class Annotations:
    """Of objects, and of other segments that were asked for. "chair 2" is of the category "chair"."""

    def __init__(self, selected: Selected) -> None:
        shown = set(np.flatnonzero(np.bincount(selected.result.labels[selected.rows])).tolist())
        self._categories = {
            entry.id: re.sub(r" \d+$", "", entry.name)
            for entry in selected.result.objects
            if entry.id in shown and (entry.kind == "object" or entry.id in selected.ids)
        }
        self._numbers = {name: n for n, name in enumerate(sorted(set(self._categories.values())), 1)}
        self._images: list[dict[str, Any]] = []
        self._masks: list[dict[str, Any]] = []

    def add(self, file: str, ids: np.ndarray) -> None:
        height, width = ids.shape
        self._images.append(
            {"id": len(self._images) + 1, "file_name": file, "width": width, "height": height}
        )
        # COCO counts pixels down the columns.
        for label, pixels in enumerate(rows_by_label(ids.T.ravel())):
            if label in self._categories and len(pixels):
                x, y = np.divmod(pixels, height)
                self._masks.append(
                    {
                        "id": len(self._masks) + 1,
                        "image_id": len(self._images),
                        "category_id": self._numbers[self._categories[label]],
                        "object_id": label,
                        "segmentation": {"size": [height, width], "counts": _run_lengths(pixels, ids.size)},
                        "area": len(pixels),
                        "bbox": np.array([x[0], y.min(), np.ptp(x) + 1, np.ptp(y) + 1]).tolist(),
                        "iscrowd": 0,
                    }
                )

    def write(self, path: Path) -> None:
        categories = [
            {"id": number, "name": name, "supercategory": name} for name, number in self._numbers.items()
        ]
        document = {"images": self._images, "annotations": self._masks, "categories": categories}
        path.write_text(json.dumps({"info": {}, "licenses": []} | document) + "\n", encoding="utf-8")


def _run_lengths(pixels: np.ndarray, count: int) -> str:
    """The runs of 0 and 1 in pycocotools's text: signed numbers, in characters of five bits and a carry."""
    breaks = np.flatnonzero(np.diff(pixels) > 1)
    edges = np.c_[pixels[np.r_[0, breaks + 1]], pixels[np.r_[breaks, -1]] + 1].ravel()
    runs = np.trim_zeros(np.diff(np.r_[0, edges, count]), "b")
    characters = bytearray()
    for value in np.r_[runs[:3], runs[3:] - runs[1:-2]].tolist():
        while not -16 <= value < 16:
            characters.append(48 + (value & 31 | 32))
            value >>= 5
        characters.append(48 + (value & 31))
    return characters.decode()
