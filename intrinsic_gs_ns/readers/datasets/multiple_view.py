"""The `multipleview` layout of 4DGaussians: a COLMAP model in `sparse_`, and frames in folders `camNN`."""

from pathlib import Path

from ...errors import InputError
from ...files.images import image_size
from ...files.paths import listed_path
from ...files.sparse_model import model_file, read_lenses, read_views
from .conventions import TEST, TRAIN, Dataset, Trainer, centred_camera


def locate(path: Path, trainer: Trainer) -> Path | None:
    file = model_file(path / "sparse_", "images")
    return file if file.is_file() else None


def read(path: Path, trainer: Trainer) -> Dataset:
    """All cameras share the first one's focal length. Three frames of each are also the test views."""
    root, lenses = path.parents[1], read_lenses(model_file(path.parent, "cameras"))
    focal = next(iter(lenses[min(lenses)].parameters.values()))
    if not (first := sorted(root.glob("cam01/frame_*.jpg"))):
        raise InputError(f"there are no frames in {root / 'cam01'}")
    count, size, cameras = len(first), image_size(first[0]), []
    for view in read_views(path):
        folder = root / f"cam{listed_path(view.name).stem.removeprefix('image').zfill(2)}"
        for frame in range(count):
            photo = folder / f"frame_{frame + 1:05d}.jpg"
            splits = TRAIN + TEST if frame in (0, count // 3, 2 * count // 3) else TRAIN
            rest = {"name": f"{folder.name}_{photo.stem}", "time": frame / count, "photo": photo}
            cameras.append(centred_camera(view.pose(), (focal, focal), size, splits=splits, **rest))
    return Dataset(cameras)
