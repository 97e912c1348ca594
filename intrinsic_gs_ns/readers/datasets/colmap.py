"""A COLMAP model with its images, ordered and split as each trainer does."""

from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...files.images import image_size
from ...files.paths import listed_file, listed_path
from ...files.sparse_model import Lens, View, model_file, read_lenses, read_views
from ...limits import MAX_FRAMES, check_limit
from ...scene import Camera
from .conventions import TEST, TRAIN, Dataset, Trainer, every_nth
from .nerfstudio import split_views, use_downscaled

_SPLIT_LISTS = {"train_filenames": "train", "val_filenames": "val", "test_filenames": "test"}
_SPACETIME_FRAMES = 50


def locate(path: Path, trainer: Trainer) -> Path | None:
    files = (model_file(path / place, "images") for place in _model_places(trainer))
    return next((file for file in files if file.is_file()), None)


def read(path: Path, trainer: Trainer) -> Dataset:
    options = trainer.options
    folder = listed_path(options.get("images_path") or options.get("images") or "images")
    root = _root(path, folder, trainer)
    images = root / folder
    lenses, views = read_lenses(model_file(path.parent, "cameras")), read_views(path)
    if not views:
        raise InputError("it lists no cameras")
    cameras = {view: _camera(view, lenses[view.lens], images) for view in views}
    if trainer.name == "4dgaussians":
        cameras = {view: replace(cameras[view], time=index / len(views)) for index, view in enumerate(views)}
    views.sort(key=lambda view: view.id if trainer.name == "nerfstudio" else view.name)
    interval = int(options.get("test_every") or options.get("llffhold") or 8)
    splits = [every_nth(index, interval) for index in range(len(views))]
    if trainer.name == "nerfstudio":
        files = [listed_path(view.name) for view in views]
        splits = split_views(files, {"eval_mode": "interval", **options}, _split_lists(root))
    ordered = [replace(cameras[view], splits=split) for view, split in zip(views, splits, strict=True)]
    if not trainer.descends_from_inria:
        return Dataset(use_downscaled(ordered, images, options))
    off_centre = str(options.get("loader")).startswith(("technicolor", "immersive"))  # of SpacetimeGaussians
    return Dataset(_as_in_inria(ordered, root, trainer), off_centre=off_centre)


def _model_places(trainer: Trainer) -> list[Path]:
    nested = [] if trainer.descends_from_inria else ["colmap/sparse/0"]
    places = [trainer.options.get("colmap_path") or "sparse/0", "sparse/0", "sparse", *nested, "."]
    return list(map(listed_path, places))


def _root(file: Path, images: Path, trainer: Trainer) -> Path:
    """The dataset's folder: of those in which this model would be found, the one that has the images."""
    places = [place for place in _model_places(trainer) if not place.is_absolute()]
    roots = [above for place in places for above in file.parents if above / place == file.parent]
    return next((root for root in roots if any(map(Path.is_dir, root.glob(f"{images.name}*")))), roots[0])


def _camera(view: View, lens: Lens, images: Path) -> Camera:
    values, photo, fisheye = lens.parameters, listed_file(images, view.name), lens.model.endswith("FISHEYE")
    terms = "k1 k2 k3 k4" if fisheye else "k1 k2 p1 p2 k3 k4 k5 k6"
    fx, fy = (values["f"],) * 2 if "f" in values else (values["fx"], values["fy"])
    distortion = tuple(values.get(term, 0.0) for term in terms.split())
    rest = {"name": photo.stem, "photo": photo, "distortion": distortion, "fisheye": fisheye}
    return Camera(view.pose(), fx, fy, values["cx"], values["cy"], *lens.size, **rest)  # type: ignore[arg-type]


def _split_lists(root: Path) -> dict[str, list[str]]:
    files = {key: root / f"{split}_list.txt" for key, split in _SPLIT_LISTS.items()}
    return {
        key: file.read_text("utf-8-sig", "surrogateescape").splitlines()
        for key, file in files.items()
        if file.is_file()
    }


def _as_in_inria(cameras: list[Camera], root: Path, trainer: Trainer) -> list[Camera]:
    """These trainers ignore distortion, and take each camera's size from its photograph."""
    for index, camera in enumerate(cameras):
        if camera.photo and camera.photo.is_file():
            camera = camera.resized(*image_size(camera.photo))
        cameras[index] = replace(camera, distortion=(), fisheye=False)
    if trainer.name in ("deformable", "trase") and all(camera.name.isdecimal() for camera in cameras):
        return [replace(camera, time=int(camera.name) / max(len(cameras) - 1, 1)) for camera in cameras]
    return _over_frames(cameras, root, trainer) if trainer.name == "spacetime" else cameras


def _over_frames(cameras: list[Camera], root: Path, trainer: Trainer) -> list[Camera]:
    """SpacetimeGaussians films with a fixed rig, and keeps frame N's images in a folder `colmap_N`."""
    start = root.name.removeprefix("colmap_")
    if not start.isdecimal():
        return cameras
    duration = trainer.options.get("duration", _SPACETIME_FRAMES)
    check_limit(duration * len(cameras), MAX_FRAMES, "cameras")
    is_technicolor = str(trainer.options.get("loader")).startswith("technicolor")
    test = next((camera for camera in cameras if is_technicolor and "cam10" in camera.name), cameras[0])
    return [
        replace(
            camera,
            name=f"{camera.name}_{frame:04d}",
            time=(frame - int(start)) / duration,
            splits=TEST if camera is test else TRAIN,
            photo=camera.photo and root.with_name(f"colmap_{frame}") / camera.photo.relative_to(root),
        )
        for camera in cameras
        for frame in range(int(start), int(start) + duration)
    ]
