"""The frames that exports are written in, and the record that puts separate files together again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..options import Coordinates, Up, check_choice
from ..result import Box, Result
from ..result.corrections import up_vector
from ..result.shapes import measure
from ..scene import Gaussians
from ..scene.framing import solid_sample
from .selection import Selected

DEFAULT_UP: Up = "minus-y"
"""What COLMAP's cameras, and so most splat viewers, take for up."""
PLACEMENTS = "placements.json"
_SCALES = (1e-9, 1e9)


@dataclass(frozen=True, eq=False)
class Placement:
    """Gives (4, 4) similarities from the scene into a file's frame, or None where nothing moves."""

    result: Result
    coordinates: Coordinates
    up: Up | None
    scale: float | None
    time: float | None

    def __post_init__(self) -> None:
        check_choice("coordinates", self.coordinates, Coordinates)
        if self.up is not None:
            check_choice("up", self.up, Up)
            if self.coordinates != "upright":
                raise InputError("up is the axis of upright coordinates, so it needs those")
        if self.scale is not None and not _SCALES[0] <= self.scale <= _SCALES[1]:
            raise InputError(f"scale must be from {_SCALES[0]:g} to {_SCALES[1]:g}, not {self.scale:g}")
        if self.coordinates == "dataset" and self.result.scene.dataset_to_scene is None:
            raise InputError(
                "the scene records no transform from its dataset, so it has no other coordinates"
            )

    @property
    def axis(self) -> np.ndarray | None:
        """(3,) up in the files, where it is known."""
        return up_vector(self.up or DEFAULT_UP) if self.coordinates == "upright" else None

    @cached_property
    def of_scene(self) -> np.ndarray | None:
        """Upright, its origin is the middle of the scene's base, whatever is selected."""
        if self.coordinates == "upright":
            return self.standing(box_round(solid_sample(self.result.scene.at()), self.result.up))
        scaling = np.diag([self.scale or 1.0] * 3 + [1.0])
        if self.coordinates == "dataset":
            return scaling @ np.linalg.inv(np.asarray(self.result.scene.dataset_to_scene))
        return None if self.scale is None else scaling

    def of_selection(self, selected: Selected) -> np.ndarray | None:
        return self.of_scene if selected.is_scene else self.of_rows(selected, selected.rows)

    def of_rows(self, selected: Selected, rows: np.ndarray) -> np.ndarray | None:
        """Upright, their origin is the middle of their own base."""
        return self.standing(self.box(selected, rows)) if self.coordinates == "upright" else self.of_scene

    def box(self, selected: Selected, rows: np.ndarray) -> Box:
        labels = self.result.labels[rows]
        if self.time is None and labels[0] and (labels == labels[0]).all():
            return self.result.object(int(labels[0])).box
        return box_round(selected.at(self.time, rows).gaussians, self.result.up)

    def standing(self, box: Box) -> np.ndarray:
        similarity = np.eye(4)
        similarity[:3, :3] = (self.scale or 1.0) * self._rotation
        similarity[:3, 3] = -similarity[:3, :3] @ box.base
        return similarity

    @cached_property
    def _rotation(self) -> np.ndarray:
        from scipy.spatial.transform import Rotation

        return Rotation.align_vectors([self.axis], [self.result.up])[0].as_matrix()


def box_round(gaussians: Gaussians, up: np.ndarray) -> Box:
    return measure(gaussians.means[gaussians.usable], gaussians.opacities[gaussians.usable], up)[1]


def write_placements(
    path: Path, result: Result, whole: np.ndarray, files: Mapping[str, tuple[int, np.ndarray]]
) -> None:
    """`whole` is the similarity into the frame that the files share. Each file has a label and its own."""
    entries = [
        {
            "file": file,
            "id": label,
            "name": result.object(label).name if label else Path(file).stem,
            "position": (whole[:3, 3] - own[:3, 3]).tolist(),
            "file_to_scene": np.linalg.inv(own).tolist(),
        }
        for file, (label, own) in files.items()
    ]
    scale = float(np.linalg.norm(whole[0, :3]))
    head = {"up": (whole[:3, :3] @ result.up / scale).round().tolist(), "scale": float(f"{scale:.12g}")}
    document = head | {"scene_to_upright": whole.tolist(), "objects": entries}
    path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
