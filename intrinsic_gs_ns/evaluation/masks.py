"""Folders of true object masks, matched to a scene's cameras."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.faults import reading
from ..files.images import image_size, read_image
from ..readers.photos import undistort
from ..scene import Camera, Scene

BENCHMARK_FOLDER = "gt_masks"
_ASPECT_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class MaskView:
    camera: Camera
    """On the masks' pixel grid."""
    files: dict[int | None, Path]
    """A binary mask for each object id, or under None one image of object ids."""

    def read(self) -> dict[int, np.ndarray]:
        """An (H, W) bool mask for each object that this view shows."""
        masks: dict[int, np.ndarray] = {}
        for object_id, path in self.files.items():
            image = read_image(path)
            if image.shape[:2] != (self.camera.height, self.camera.width):
                raise InputError(f"{path} differs in size from the other masks of its camera")
            if object_id is None:
                ids = _instance_ids(image)
                masks |= {value: ids == value for value in np.flatnonzero(np.bincount(ids.ravel())).tolist()}
            else:
                masks[object_id] = _binary(image)
        if self.camera.fisheye or any(
            self.camera.distortion
        ):  # masks follow the photographs, and renders do not
            masks = {
                key: undistort(mask.astype(np.float32), self.camera) > 0.5 for key, mask in masks.items()
            }
        return {object_id: mask for object_id, mask in masks.items() if object_id and mask.any()}


@dataclass(frozen=True, eq=False)
class Masks:
    views: tuple[MaskView, ...]
    """In order of time."""
    names: dict[int, str]
    one_to_one: bool = False
    """No two objects may choose the same segment."""

    @property
    def cameras(self) -> list[Camera]:
        return [view.camera for view in self.views]

    def covers(self, object_id: int) -> np.ndarray:
        """(views,) bool: the views that have a mask for this object, even an empty one."""
        return np.array([None in view.files or object_id in view.files for view in self.views])


def read_masks(folder: Path, scene: Scene) -> Masks:
    """Open images of object ids named after cameras, or a scene of Mask-Benchmark."""
    if not scene.cameras:
        raise InputError(f"the scene has no cameras to compare with {folder}: give its dataset with --data")
    folder = next((folder / n for n in (BENCHMARK_FOLDER, "instances") if (folder / n).is_dir()), folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of masks")
    masks = (
        _read_benchmark(folder, scene) if folder.name == BENCHMARK_FOLDER else _read_instances(folder, scene)
    )
    if not masks.views:
        raise InputError(f"{folder} holds no PNG masks")
    return masks


def _read_instances(folder: Path, scene: Scene) -> Masks:
    # Some datasets repeat names between splits, and masks are of test views.
    cameras = {camera.name: camera for camera in scene.cameras + scene.views("test")}
    files: dict[Camera, dict[int | None, Path]] = {}
    # A rig's masks may lie in a folder for each camera, as its photographs do.
    for path in _pngs(folder) or [path for inner in sorted(folder.glob("[!.]*")) for path in _pngs(inner)]:
        if (name := "_".join(path.relative_to(folder).with_suffix("").parts)) not in cameras:
            raise InputError(f"{path} has no camera: the scene has no image named {name}")
        files[cameras[name]] = {None: path}
    return Masks(_views(files), _read_names(folder.parent / "objects.json"))


def _read_benchmark(folder: Path, scene: Scene) -> Masks:
    """Binary masks named by position in the test list: one target, or a subfolder for each."""
    targets = [folder] if _pngs(folder) else sorted(path for path in folder.iterdir() if _pngs(path))
    cameras = scene.views("test")
    files: dict[Camera, dict[int | None, Path]] = {}
    for object_id, target in enumerate(targets, 1):
        for path in _pngs(target):
            if not path.stem.isdecimal() or int(path.stem) >= len(cameras):
                raise InputError(f"{path} is not named by a position among the {len(cameras)} test views")
            files.setdefault(cameras[int(path.stem)], {})[object_id] = path
    names = [folder.parent.name if target == folder else target.name for target in targets]
    return Masks(_views(files), dict(enumerate(names, 1)), one_to_one=len(targets) > 1)


def _pngs(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.[pP][nN][gG]") if not path.name.startswith("."))


def _views(files: dict[Camera, dict[int | None, Path]]) -> tuple[MaskView, ...]:
    views = []
    for camera, paths in files.items():
        first = next(iter(paths.values()))
        width, height = image_size(first)
        if abs(width * camera.height / (height * camera.width) - 1) > _ASPECT_TOLERANCE:
            raise InputError(
                f"{first} is {width} x {height}, but its camera is {camera.width} x {camera.height}"
            )
        views.append(MaskView(camera.resized(width, height), paths))
    return tuple(sorted(views, key=lambda view: view.camera.time or 0))


def _read_names(path: Path) -> dict[int, str]:
    if not path.is_file():
        return {}
    with reading(path):
        return {int(entry["id"]): str(entry["name"]) for entry in json.loads(path.read_bytes())["objects"]}


def _instance_ids(image: np.ndarray) -> np.ndarray:
    """Grey values are ids as they are. Each other colour is an id of its own."""
    channels = _colour_channels(image).astype(np.int64)
    if (channels == channels[..., :1]).all():
        return channels[..., 0]
    return channels @ [1 << 16, 1 << 8, 1]


def _binary(image: np.ndarray) -> np.ndarray:
    """On above half of the image's own peak, so that masks of 0 and 1 read like those of 0 and 255."""
    grey = _colour_channels(image).max(axis=2)
    return grey > grey.max() // 2


def _colour_channels(image: np.ndarray) -> np.ndarray:
    """(H, W, 1 or 3), without alpha."""
    image = np.atleast_3d(image)
    return image[..., : 3 if image.shape[2] > 2 else 1]
