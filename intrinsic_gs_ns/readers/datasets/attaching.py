"""Finds a scene's dataset, gives the scene its cameras, and says what is missing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ...files.faults import FileError, one_line, reading
from ...files.paths import listed_path
from ...scene import Scene
from .conventions import Dataset, Trainer
from .layouts import locate_dataset, read_dataset


def attach_dataset(
    scene: Scene,
    trainer: Trainer,
    data: Path | None,
    recorded: str = "",
    read: Callable[[Path, Trainer], Dataset] = read_dataset,
) -> Scene:
    """Use the dataset that the user named, or the `recorded` one, or the cameras in the trainer's folder.

    Only the first must be readable: a scene can be segmented without cameras.
    """
    if data:
        with reading(data):
            return _attach(scene, read(data, trainer), expects_photos=True)
    found = find_dataset(recorded, trainer)
    if recorded and not found:
        scene = _noted(scene, f"The dataset {recorded} was not found. To use it, give its place with --data.")
    own = trainer.folder if trainer.folder and locate_dataset(trainer.folder, trainer) else None
    for path in filter(None, (found, own)):
        try:
            with reading(path):
                return _attach(scene, read(path, trainer), expects_photos=path == found)
        except FileError as error:
            scene = _noted(scene, f"A dataset is left out. {error}")
    return scene


def _attach(scene: Scene, dataset: Dataset, *, expects_photos: bool) -> Scene:
    missing = dict.fromkeys(
        camera for camera in dataset.cameras if camera.photo and not camera.photo.is_file()
    )
    cameras = tuple(
        replace(camera, photo=None) if camera in missing else camera for camera in dataset.cameras
    )
    if missing and expects_photos:
        scene = _noted(
            scene,
            f"{len(missing)} of {len(cameras)} photographs are missing, such as {next(iter(missing)).photo}. "
            "The default method needs none, and the paper preset uses renders in their place.",
        )
    if scene.motion and any(camera.photo and camera.time is None for camera in cameras):
        cameras = tuple(replace(c, photo=None) if c.time is None else c for c in cameras)
        scene = _noted(scene, "The scene moves, so photographs that the dataset gives no time are not used.")
    to_scene = scene.dataset_to_scene if dataset.to_scene is None else dataset.to_scene
    rules = replace(scene.rules, centred=False) if dataset.off_centre else scene.rules
    return replace(scene, cameras=cameras, rules=rules, dataset_to_scene=to_scene)


def _noted(scene: Scene, note: str) -> Scene:
    return replace(scene, notes=(*scene.notes, one_line(note)))


def find_dataset(recorded: str, trainer: Trainer) -> Path | None:
    """The dataset that a model's own files name. Either of them may have moved since training."""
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
