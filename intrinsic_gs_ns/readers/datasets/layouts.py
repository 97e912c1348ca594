"""Which layout a dataset has. A new layout is one module and one entry in `LAYOUTS`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from ...files.config import CLASS_KEY
from ...files.faults import FileError, reading
from ...scene import Camera
from . import blender, cameras_json, colmap, hypernerf, nerfstudio, neu3d, panoptic
from .checks import checked
from .conventions import TEST, TRAIN, Dataset, Trainer


class Layout(Protocol):
    def locate(self, path: Path, trainer: Trainer) -> Path | None:
        """The file that lists the cameras, if `path` is a dataset of this layout."""

    def read(self, path: Path, trainer: Trainer) -> Dataset:
        """The cameras in that file."""


# In the order in which Inria's descendants look.
LAYOUTS: tuple[Layout, ...] = (colmap, blender, hypernerf, neu3d, panoptic, nerfstudio, cameras_json)
_EXPECTED = (
    "transforms.json, transforms_train.json, cameras.json, dataset.json, poses_bounds.npy, train_meta.json "
    "or a COLMAP model in sparse/0"
)
_INRIA_WIDEST = 1600


def locate_dataset(path: Path, trainer: Trainer) -> tuple[Layout, Path] | None:
    """A folder may hold several layouts, and then the trainer decides which counts."""
    with reading(path):
        for layout in (_preferred(trainer), *LAYOUTS):
            if file := layout.locate(path, trainer):
                return layout, file
        return (nerfstudio, path) if path.suffix.lower() == ".json" and path.is_file() else None


def read_dataset(path: Path, trainer: Trainer) -> Dataset:
    if not (located := locate_dataset(path, trainer)):
        cause = f"it is not a dataset: expected {_EXPECTED}" if path.exists() else "no such dataset"
        raise FileError(path, cause)
    layout, file = located
    with reading(file):
        cameras, to_scene = layout.read(file, trainer)
        if trainer.descends_from_inria:
            cameras = _with_inria_options(cameras, trainer)
        return Dataset(checked(cameras), to_scene)


def _preferred(trainer: Trainer) -> Layout:
    parser = str(trainer.options.get(CLASS_KEY, "")) if trainer.name == "nerfstudio" else ""
    if "Blender" in parser or "DNeRF" in parser:
        return blender
    return (
        colmap
        if "Colmap" in parser or trainer.name == "gsplat" or trainer.descends_from_inria
        else nerfstudio
    )


def _with_inria_options(cameras: Sequence[Camera], trainer: Trainer) -> Sequence[Camera]:
    options = trainer.options
    if options.get("eval") is False:  # the test views were trained on too
        cameras = [replace(c, splits=TRAIN + TEST) if c.splits == TEST else c for c in cameras]
    if "resolution" in options and trainer.name != "4dgaussians" and not options.get("load_image_on_the_fly"):
        cameras = [_at_resolution(camera, options["resolution"]) for camera in cameras]
    return cameras


def _at_resolution(camera: Camera, resolution: float) -> Camera:
    """The option is a divisor if it is 1, 2, 4 or 8, and otherwise a width."""
    if resolution in (1, 2, 4, 8):
        return camera.resized(round(camera.width / resolution), round(camera.height / resolution))
    divisor = camera.width / (min(camera.width, _INRIA_WIDEST) if resolution == -1 else resolution)
    return (
        camera if divisor == 1 else camera.resized(int(camera.width / divisor), int(camera.height / divisor))
    )
