"""A folder of splat files, one a frame, whose names share a prefix and end in a number."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...files.faults import FileError
from ...formats import read_splat_file
from ...limits import MAX_FRAMES, check_limit
from ...scene import Gaussians, Scene, Source
from ...scene.motion.keyframes import FIELDS, KeyframeMotion
from ..datasets import Trainer, attach_dataset
from . import Request

_FRAME = re.compile(r"(?!\.)(.*?)(\d+)((?:\.compressed)?\.ply|\.sog|\.spz|\.splat|\.glb)", re.IGNORECASE)
_CACHE_BYTES = 2**29
_SAMPLE = 4096
_LEAST_MATCHING_SHARE = 0.95


def matches(path: Path) -> bool:
    return path.is_dir() and bool(_frame_files(path))


def read(path: Path, request: Request) -> Scene:
    files = _frame_files(path)
    check_limit(len(files), MAX_FRAMES, "frames")
    scene = read_splat_file(files[0])
    first = scene.gaussians

    # Long sequences outgrow memory, so frames are read again when they are needed.
    @lru_cache(max(2, _CACHE_BYTES // sum(getattr(first, name).nbytes for name in FIELDS[:-1])))
    def changes(index: int) -> dict[str, np.ndarray]:
        return _changes(first, read_splat_file(files[index]).gaussians, files[index])

    try:
        for index in range(1, len(files)):
            if not _rows_correspond(*(replace(first, **changes(i)) for i in (index - 1, index))):  # type: ignore[arg-type]
                raise _Unrelated(
                    files[index], "its rows are in another order than those of the frame before it"
                )
    except _Unrelated as error:
        middle, previous = files[len(files) // 2], files[len(files) // 2 - 1]
        note = f"{error}, so there are no trajectories: {middle.name} is segmented alone, without motion."
        scene = read_splat_file(middle)
        if not request.without_motion and not _overlap(scene.gaussians, read_splat_file(previous).gaussians):
            raise FileError(
                path,
                f"its {len(files)} numbered files lie in different places, as tiles do and frames do not: "
                f"name one, such as {middle.name}, or join them with splat-transform",
            ) from None
        source = Source(path, "one frame of a sequence", (middle,))
        scene = replace(scene, source=source, notes=(*scene.notes, note))
    else:
        motion = KeyframeMotion(np.linspace(0, 1, len(files)), changes)
        scene = replace(scene, motion=motion, source=Source(path, "sequence of frames", tuple(files)))
    return attach_dataset(scene, Trainer(), request.data)


class _Unrelated(FileError):
    """A frame whose rows are not the same Gaussians as the others'."""


def _frame_files(folder: Path) -> list[Path]:
    series = defaultdict(list)
    for file in folder.iterdir():
        if (match := _FRAME.fullmatch(file.name)) and file.is_file():
            series[match[1], match[3].lower()].append((int(match[2]), file))
    found = [[file for _, file in sorted(frames)] for frames in series.values() if len(frames) > 1]
    if len(found) > 1:
        raise FileError(
            folder, f"it holds two sequences, from {found[0][0].name} and {found[1][0].name}: keep one"
        )
    return found[0] if found else []


def _overlap(first: Gaussians, second: Gaussians) -> bool:
    """Whether each one's centre lies within the other's bulk."""
    (low, centre, high), (other_low, other_centre, other_high) = (
        np.nanquantile(g.means[:: 1 + len(g) // _SAMPLE], [0.02, 0.5, 0.98], axis=0) for g in (first, second)
    )
    # Tiles abut, so a centre is half a tile outside. A flat scene has no bulk across it, hence the margin.
    outside = np.max([low - other_centre, other_centre - high, other_low - centre, centre - other_high])
    return bool(outside <= 0.05 * min((high - low).max(), (other_high - other_low).max()))


def _changes(first: Gaussians, frame: Gaussians, file: Path) -> dict[str, np.ndarray]:
    if frame.sh_rest.shape != first.sh_rest.shape:
        raise _Unrelated(file, "it differs from the first frame in its number of Gaussians or its SH degree")
    # Compared as bits, so that NaN equals itself. A copy frees the file's rows.
    pairs = ((name, getattr(first, name), getattr(frame, name)) for name in FIELDS)
    return {
        name: np.ascontiguousarray(now)
        for name, then, now in pairs
        if not np.array_equal(then.view("u4"), now.view("u4"))
    }


def _rows_correspond(before: Gaussians, after: Gaussians) -> bool:
    """Whether a row is more like the same row of the next frame than like that row's neighbour.

    Nearness alone proves nothing, since formats that sort their rows in space keep unrelated ones close.
    """
    rows = np.arange(0, len(before), 1 + len(before) // _SAMPLE)
    own = before.take(rows)

    def distances(other: Gaussians) -> tuple[np.ndarray, np.ndarray]:
        look = np.abs(own.log_scales - other.log_scales) + np.abs(own.sh_dc - other.sh_dc)
        return look.sum(axis=1), np.abs(own.means - other.means).sum(axis=1)

    (look, place), (other_look, other_place) = (
        distances(after.take((rows + k) % len(after))) for k in (0, 1)
    )
    unlike = (look > other_look) | ((look == other_look) & (place > other_place))
    return bool(1 - unlike.mean() >= _LEAST_MATCHING_SHARE)
