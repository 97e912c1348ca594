"""Works out what a path is, and reads it."""

from dataclasses import replace
from pathlib import Path

from ..scene import Scene
from .datasets import Trainer, read_dataset
from .files.faults import FileError, reading
from .runs import model_folder
from .splats import read_splat_file


def read_scene(path: Path, *, data: Path | None = None) -> Scene:
    """Open a splat file, a trainer's output or a sequence of frames, with the cameras of the dataset `data`."""
    path, data = Path(path).resolve(), data and Path(data).resolve()
    with reading(path):
        if model_folder.matches(path):
            scene = model_folder.read(path, data)
        elif found := read_splat_file(path):
            scene = replace(found, cameras=read_dataset(data, Trainer("other")) if data else ())
        else:
            raise FileError(path, "it is not a splat")
    assert scene.source
    return replace(scene, source=replace(scene.source, path=path, data=data))
