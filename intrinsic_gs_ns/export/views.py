"""ID maps, overlays, depth and colour, with the poses and annotations that make them a data set."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.paths import absolute
from ..files.staging import refuse_overwriting, staged
from ..limits import MAX_IMAGE_PIXELS
from ..options import DEFAULT_OUTPUTS, Only, Output, Split, check_choice
from ..rendering import Frame, open_frame, resolve_device
from ..result import Result
from ..result.choice import Objects
from ..result.images import numbered_overlay, over, overlay, straight_rgba, write_png
from ..result.miniature import fitted_rules
from ..result.showcase import orbit_cameras, showcase_cameras
from ..scene import Camera
from ..threads import map_threads
from .coco import Annotations
from .names import unused
from .selection import Selected, check_time, select

_VIRTUAL_VIEWS, _MOST_VIEWS = 8, 1000
_FILE_NAME = re.compile(r'[^\\/:*?"<>|\x00-\x1f]{1,200}')
_MAX_SIDE = int(MAX_IMAGE_PIXELS**0.5)
_MAX_PNG_ID = 2**16 - 1
_COCO, _POSES = "coco.json", "transforms.json"
_PICTURES = ("colour", "overlay", "numbered", "ids", "depth")
"""The poses name the first of these that is written."""


def render_views(
    result: Result,
    folder: str | PathLike[str],
    objects: Objects = (),
    *,
    only: Only | None = None,
    invert: bool = False,
    exact: bool = False,
    fill: bool = False,
    outputs: Sequence[Output] = DEFAULT_OUTPUTS,
    split: Split | None = None,
    views: int | None = None,
    orbit: int | None = None,
    time: float | None = None,
    size: int | None = None,
    device: str = "auto",
) -> list[Path]:
    """Write the outputs and `transforms.json`, and return the outputs' files. Nothing is overwritten.

    Args:
        result: What `segment` or `load_result` returned, at the granularity to draw.
        folder: Where they go.
        objects: Draw only these. `only`, `invert`, `exact` and `fill` are as in `export_objects`.
        outputs: Any of "colour" (RGBA), "ids" (16-bit PNG), "overlay", "numbered", "depth" (float32 .npy)
            and "coco" (masks and boxes, with the colour images).
        split: "train", "test" or "all". The default is the test views, then all, then virtual ones.
        views: This many virtual views, chosen to show the objects, in place of the scene's cameras.
        orbit: This many views in a circle round the selection, in place of the scene's cameras.
        time: One moment of a 4D scene for all views. The default is each camera's own.
        size: The images' longest side. The default is each camera's own.
        device: "auto", "cpu" or "cuda".
    """
    folder = absolute(folder)
    if not outputs:
        raise InputError("name at least one output")
    for output in outputs:
        check_choice("each output", output, Output)
    pictures = [name for name in _PICTURES if name in outputs or (name == "colour" and "coco" in outputs)]
    check_time(result.scene, time)
    selected = select(result, objects, only=only, invert=invert, exact=exact, fill=fill)
    if "ids" in outputs and selected.result.labels[selected.rows].max() > _MAX_PNG_ID:
        raise InputError(f"a PNG holds ids up to {_MAX_PNG_ID:,}: choose a coarser granularity")
    cameras = _named(
        [_adjusted(camera, time, size) for camera in _cameras(selected, split, views, orbit, time)]
    )
    files = sorted(
        [_file(output, name) for output in pictures for name in cameras] + [_COCO] * ("coco" in outputs)
    )
    refuse_overwriting(folder, files)
    poses, annotations = {}, Annotations(selected)
    with staged(folder) as new:
        for name, frame, labels in _frames(selected, cameras, resolve_device(device)):
            draw = _painter(frame, labels, result.scene.background)
            map_threads(_write, [(new / _file(output, name), draw[output]()) for output in pictures])
            poses[name] = _pose(frame.camera, _file(pictures[0], name))
            if "coco" in outputs:
                annotations.add(_file("colour", name), draw["coco"]())
        document = {"camera_model": "OPENCV", "frames": [poses[name] for name in cameras]}
        (new / unused(folder / _POSES).name).write_text(json.dumps(document, indent=1) + "\n", "utf-8")
        if "coco" in outputs:
            annotations.write(new / _COCO)
    return [folder / name for name in files]


def _cameras(
    selected: Selected, split: Split | None, views: int | None, orbit: int | None, time: float | None
) -> Sequence[Camera]:
    result, scene = selected.result, selected.result.scene
    if sum(choice is not None for choice in (split, views, orbit)) > 1:
        raise InputError("split, views and orbit each choose the cameras, so give one of them")
    if split is not None:
        check_choice("split", split, Split)
        if not scene.views(split):
            raise InputError(
                f"the scene has no cameras in the split {split!r}: leave it out to draw from others"
            )
        return scene.views(split)
    count = orbit if views is None else views
    if count is None and scene.cameras:
        return scene.views("test") or scene.cameras
    if count is not None and not 1 <= count <= _MOST_VIEWS:
        raise InputError(f"the number of views must be from 1 to {_MOST_VIEWS:,}, not {count}")
    # A removal is seen from where the whole scene is, so that the two can be compared.
    rows = None if selected.is_scene else selected.rows
    cameras = (orbit_cameras if orbit else showcase_cameras)(result, count or _VIRTUAL_VIEWS, rows, time)
    if not cameras:
        raise InputError("the selection holds no usable Gaussians")
    return cameras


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


def _frames(
    selected: Selected, cameras: dict[str, Camera], device: str
) -> Iterator[tuple[str, Frame, np.ndarray]]:
    """Each view's name, frame and labels. Views of one time share a posing."""
    result, scene = selected.result, selected.result.scene
    times = {name: camera.time if scene.motion else None for name, camera in cameras.items()}
    for time, names in itertools.groupby(sorted(times, key=lambda name: times[name] or 0), times.get):
        piece = selected.at(time, device=device)
        for name in names:
            rules = fitted_rules(scene, cameras[name], piece.gaussians)
            yield name, open_frame(piece.gaussians, cameras[name], rules, device), result.labels[piece.rows]


def _painter(
    frame: Frame, labels: np.ndarray, background: tuple[float, float, float]
) -> dict[str, Callable[[], np.ndarray]]:
    rgba, ids = cache(frame.rgba), cache(lambda: frame.label_map(labels))
    return {
        "colour": lambda: straight_rgba(rgba()),
        "overlay": lambda: overlay(over(rgba(), background), ids()),
        "numbered": lambda: numbered_overlay(over(rgba(), background), ids()),
        "ids": lambda: ids().astype(np.uint16),
        "depth": frame.depth,
        "coco": ids,
    }


def _pose(camera: Camera, file: str) -> dict[str, Any]:
    """A frame of nerfstudio's `transforms.json`: camera to world, with OpenGL's axes."""
    lens = {"fl_x": camera.fx, "fl_y": camera.fy, "cx": camera.cx, "cy": camera.cy}
    return {
        "file_path": file,
        "transform_matrix": (np.linalg.inv(camera.world_to_camera) * [1, -1, -1, 1]).tolist(),
        **{key: float(value) for key, value in lens.items()},
        "w": int(camera.width),
        "h": int(camera.height),
    } | ({} if camera.time is None else {"time": float(camera.time)})


def _file(output: str, name: str) -> str:
    return f"{output}/{name}.{'npy' if output == 'depth' else 'png'}"


def _write(job: tuple[Path, np.ndarray]) -> None:
    path, image = job
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, image)
    else:
        write_png(path, image)
