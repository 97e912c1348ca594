"""Neu3D as published: `poses_bounds.npy`, with each video's frames extracted into a folder."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from ...files.archive import read_npy
from ...files.images import image_size
from .conventions import NEU3D_FRAMES, TEST, TRAIN, Dataset, Trainer, centred_camera, listing, pose_from

_DEFORMABLE_FRAMES = 24


def locate(path: Path, trainer: Trainer) -> Path | None:
    return listing(path, "poses_bounds.npy")


def read(path: Path, trainer: Trainer) -> Dataset:
    rows = read_npy(path)[:, :15].reshape(-1, 3, 5)
    is_deformable = trainer.name == "deformable"
    pattern = "frames/*" if is_deformable else "cam*/images"
    folders = sorted(filter(Path.is_dir, path.parent.glob(pattern)))
    if len(folders) != len(rows):
        raise InputError(
            f"it has {len(rows)} cameras, but there are {len(folders)} folders {pattern} beside it"
        )
    count, length = (
        (_DEFORMABLE_FRAMES, _DEFORMABLE_FRAMES - 1) if is_deformable else (NEU3D_FRAMES, NEU3D_FRAMES)
    )
    _, stored_width, focal = rows[0, :, 4]
    cameras = []
    for index, (row, folder) in enumerate(zip(rows, folders, strict=True)):
        down, right, back, position = row[:, :4].T
        pose = pose_from(np.stack([right, down, -back], axis=1), position)
        photos = sorted(folder.glob("[!.]*.[pPjJ][nNpP][gG]"))[:count]
        if not photos:
            raise InputError(f"there are no frames in {folder}")
        size, video = image_size(photos[0]), (folder if is_deformable else folder.parent).name
        focals = (focal if is_deformable else focal * size[0] / stored_width,) * 2
        for frame, photo in enumerate(photos):
            name, splits = f"{video}_{frame:04d}", TRAIN if index else TEST
            cameras.append(
                centred_camera(pose, focals, size, name=name, time=frame / length, splits=splits, photo=photo)
            )
    return Dataset(cameras)
