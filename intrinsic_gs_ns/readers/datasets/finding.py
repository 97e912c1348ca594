"""Finds the dataset that a model's own files name. Either of them may have moved since training."""

from collections.abc import Iterator
from pathlib import Path

from ...files.faults import FileError
from .conventions import Trainer, listed_path
from .layouts import locate_dataset


def find_dataset(recorded: str, trainer: Trainer) -> Path | None:
    return next((path for path in places(recorded, trainer.folder) if _is_dataset(path, trainer)), None)


def places(recorded: str, folder: Path | None) -> Iterator[Path]:
    """Where it was, and then ever shorter ends of that path below `folder` and each folder above it."""
    path = listed_path(recorded)
    if path.is_absolute():
        yield path
    parts = path.parts[1:] if path.anchor else path.parts
    for start in range(len(parts)):
        for above in (folder, *folder.parents) if folder else ():
            yield above.joinpath(*parts[start:])
        if start == 0:
            yield Path.cwd() / path


def _is_dataset(path: Path, trainer: Trainer) -> bool:
    try:
        located = locate_dataset(path, trainer)
    except FileError:  # a place that we only guessed at may be closed to us
        return False
    # A model folder that is named after its dataset lists cameras too.
    return located is not None and located[1].name != "cameras.json"
