"""The Panoptic layout of Dynamic3DGaussians: `train_meta.json`, with lists by frame and then by camera."""

from pathlib import Path

from ...files.config import read_json
from ...files.faults import reading
from ...files.paths import listed_path
from ...scene import Camera
from .conventions import Dataset, Trainer, as_matrix, listing


def locate(path: Path, trainer: Trainer) -> Path | None:
    return listing(path, "train_meta.json")


def read(path: Path, trainer: Trainer) -> Dataset:
    test = path.with_name("test_meta.json")
    tests = _read_split(test, "test", trainer) if test.is_file() else []
    return Dataset(_read_split(path, "train", trainer) + tests, off_centre=True)


def _read_split(path: Path, split: str, trainer: Trainer) -> list[Camera]:
    cameras = []
    with reading(path):
        meta = read_json(path)
        size = int(meta["w"]), int(meta["h"])
        count = trainer.options.get("frames", len(meta["fn"]))  # training may have stopped early
        length = count if trainer.name == "4dgaussians" else max(count - 1, 1)
        for frame, names in enumerate(meta["fn"][:count]):
            for name, k, pose in zip(names, meta["k"][frame], meta["w2c"][frame], strict=True):
                file = listed_path(name)
                fx, fy, cx, cy = map(float, (k[0][0], k[1][1], k[0][2], k[1][2]))
                label, photo = f"{file.parent.name}_{file.stem}", path.parent / "ims" / file
                cameras.append(
                    Camera(as_matrix(pose), fx, fy, cx, cy, *size, label, frame / length, (split,), photo)
                )
    return cameras
