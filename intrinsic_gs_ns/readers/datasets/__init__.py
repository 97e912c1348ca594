"""Cameras and photographs. A new layout is one module and one entry in `LAYOUTS`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from ...scene import Camera
from ..files.faults import FileError, reading
from . import nerfstudio
from .checks import checked
from .conventions import Trainer, listed_path

__all__ = ["Trainer", "find_dataset", "locate_dataset", "read_dataset"]


class Layout(Protocol):
    def locate(self, path: Path) -> Path | None:
        """The file that lists the cameras, if `path` is a dataset of this layout."""

    def read(self, path: Path, trainer: Trainer) -> list[Camera]:
        """The cameras in that file, with each split in the trainer's own order."""


LAYOUTS: tuple[Layout, ...] = (nerfstudio,)
_EXPECTED = (
    "transforms.json, transforms_train.json, cameras.json, dataset.json, poses_bounds.npy, train_meta.json "
    "or a COLMAP model in sparse/0"
)


def locate_dataset(path: Path, trainer: Trainer) -> tuple[Layout, Path] | None:
    """A folder may hold several layouts, and the trainer decides which counts."""
    with reading(path):
        return next(((layout, file) for layout in _layouts(trainer) if (file := layout.locate(path))), None)


def read_dataset(path: Path, trainer: Trainer) -> tuple[Camera, ...]:
    if not (located := locate_dataset(path, trainer)):
        raise FileError(path, f"it is not a dataset: expected {_EXPECTED}")
    layout, file = located
    with reading(file):
        return checked(layout.read(file, trainer))


def find_dataset(recorded: str, model: Path, trainer: Trainer) -> Path | None:
    """Where the dataset that a model's files name is now. Either of them may have moved since."""
    return next((path for path in _places(recorded, model) if _is_dataset(path, trainer)), None)


def _layouts(trainer: Trainer) -> tuple[Layout, ...]:
    return LAYOUTS


def _places(recorded: str, model: Path) -> Iterator[Path]:
    path = listed_path(recorded)
    if path.is_absolute():
        yield path
    parts = path.parts[1:] if path.anchor else path.parts
    for start in range(len(parts)):
        for folder in (model, *model.parents):
            yield folder.joinpath(*parts[start:])
        if start == 0:
            yield Path.cwd() / path


def _is_dataset(path: Path, trainer: Trainer) -> bool:
    try:
        return locate_dataset(path, trainer) is not None
    except FileError:  # a place that we only guessed at may be closed to us
        return False
