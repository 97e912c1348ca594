"""ID maps, overlays, depth and colour, from a scene's cameras."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.paths import absolute
from ..files.staging import files_in, refuse_overwriting, staged
from ..limits import MAX_IMAGE_PIXELS
from ..options import Only, Output, Split, check_choice
from ..rendering import Frame, resolve_device
from ..rendering.sequence import open_frames
from ..rendering.viewpoints import showcase_cameras
from ..result import Result
from ..result.images import numbered_overlay, overlay, to_bytes, write_png
from ..scene import Camera
from ..threads import map_threads
from .posing import check_time
from .selection import select_rows

_VIRTUAL_VIEWS = 8
_FILE_NAME = re.compile(r'[^\\/:*?"<>|\x00-\x1f]{1,200}')
_MAX_SIDE = int(MAX_IMAGE_PIXELS**0.5)
_MAX_PNG_ID = 2**16 - 1


def render_views(
    result: Result,
    folder: str | PathLike[str],
    objects: Sequence[int | str] = (),
    *,
    only: Only | None = None,
    invert: bool = False,
    outputs: Sequence[Output] = ("ids", "overlay", "depth"),
    split: Split | None = None,
    time: float | None = None,
    size: int | None = None,
    device: str = "auto",
) -> list[Path]:
    """Write a subfolder of images for each output, and return the files written. Nothing is overwritten.

    Args:
        result: What `segment` or `load_result` returned, at the granularity to draw.
        folder: Where the subfolders go.
        objects: Draw only these ids or names. `only` and `invert` are as in `export_objects`.
        outputs: Any of "ids" (16-bit PNG), "overlay", "numbered", "depth" (float32 .npy) and "colour".
        split: "train", "test" or "all". The default is the test views, or all where there are none.
        time: One moment of a 4D scene for all views. The default is each camera's own.
        size: The images' longest side. The default is each camera's own.
        device: "auto", "cpu" or "cuda".
    """
    folder, scene = absolute(folder), result.scene
    if not outputs:
        raise InputError("name at least one output")
    for output in outputs:
        check_choice("each output", output, Output)
    check_time(scene, time)
    chosen = select_rows(result, objects, only=only, invert=invert)
    rows, labels = chosen if len(chosen) < len(result.labels) else None, result.labels[chosen]
    if "ids" in outputs and labels.max() > _MAX_PNG_ID:
        raise InputError(f"a PNG holds ids up to {_MAX_PNG_ID:,}: choose a coarser granularity")
    # A removal is seen from where the whole scene is, so that the two can be compared.
    framed = None if invert else rows
    cameras = _named([_adjusted(camera, time, size) for camera in _cameras(result, framed, split)])
    names = sorted(cameras, key=lambda name: cameras[name].time or 0)
    refuse_overwriting(folder, [_file(output, name) for output in outputs for name in names])
    frames = open_frames(scene, [cameras[name] for name in names], rows=rows, device=resolve_device(device))
    with staged(folder) as new:
        for name, frame in zip(names, frames, strict=True):
            images = _draw(frame, labels, outputs, scene.background)
            map_threads(_write, [(new / _file(output, name), image) for output, image in images.items()])
        written = files_in(new)
    return [folder / name for name in written]


def _cameras(result: Result, rows: np.ndarray | None, split: Split | None) -> Sequence[Camera]:
    scene = result.scene
    if split is None:
        return (
            scene.views("test")
            or scene.cameras
            or showcase_cameras(scene.at(rows=rows), result.up, _VIRTUAL_VIEWS)
        )
    check_choice("split", split, Split)
    if not scene.views(split):
        raise InputError(f"the scene has no cameras in the split {split!r}: leave it out to draw from others")
    return scene.views(split)


def _adjusted(camera: Camera, time: float | None, size: int | None) -> Camera:
    if size is not None:
        if not 0 < size <= _MAX_SIDE:
            raise InputError(f"size must be from 1 to {_MAX_SIDE:,}, not {size}")
        factor = size / max(camera.width, camera.height)
        camera = camera.resized(max(1, round(camera.width * factor)), max(1, round(camera.height * factor)))
    return camera if time is None else replace(camera, time=time)


def _named(cameras: Sequence[Camera]) -> dict[str, Camera]:
    """By their images' names where those make distinct file names, and otherwise by position."""
    names = [camera.name for camera in cameras]
    if len({name.casefold() for name in names}) < len(names) or not all(map(_FILE_NAME.fullmatch, names)):
        names = [f"{index:05d}" for index in range(len(cameras))]
    return dict(zip(names, cameras, strict=True))


def _file(output: str, name: str) -> str:
    return f"{output}/{name}.{'npy' if output == 'depth' else 'png'}"


def _write(job: tuple[Path, np.ndarray]) -> None:
    path, image = job
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, image)
    else:
        write_png(path, image)


def _draw(
    frame: Frame, labels: np.ndarray, outputs: Sequence[Output], background: tuple[float, float, float]
) -> dict[str, np.ndarray]:
    colour = cache(lambda: frame.colour(background))
    ids = cache(lambda: frame.label_map(labels))
    makers: dict[str, Callable[[], np.ndarray]] = {
        "ids": lambda: ids().astype(np.uint16),
        "overlay": lambda: overlay(colour(), ids()),
        "numbered": lambda: numbered_overlay(colour(), ids()),
        "depth": frame.depth,
        "colour": lambda: to_bytes(colour()),
    }
    return {output: makers[output]() for output in outputs}
