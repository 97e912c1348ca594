"""What a result folder holds now, while other programs may change it."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.faults import reading
from ..files.staging import Locate
from ..methods.grouping import Grouping
from . import layout
from .arrays import read_grouping
from .history import History, read_history
from .objects import check_granularity
from .origin import Origin
from .segmentation import Segmentation
from .shapes import Box


@dataclass(frozen=True, eq=False)
class Stored:
    """The run and the edits in a folder. All its other files follow from these."""

    grouping: Grouping
    origin: Origin
    history: History
    run_stamp: tuple[int, ...]
    edits_text: bytes | None


def read_stored(folder: Path, locate: Locate, earlier: Stored | None = None) -> Stored:
    """What has not changed since `earlier` is not read again. Refuses if that was of another scene."""
    stamp = run_stamp(locate)
    with reading(locate(layout.EDITS)):
        text = locate(layout.EDITS).read_bytes() if os.path.exists(locate(layout.EDITS)) else None  # noqa: PTH110
    if earlier and stamp == earlier.run_stamp:
        if text == earlier.edits_text:
            return earlier
        grouping, origin, granularity = earlier.grouping, earlier.origin, earlier.history.granularity
    else:
        origin, granularity = _read_run(layout.read_summary(folder, locate), folder)
        if earlier and origin.fingerprint != earlier.origin.fingerprint:
            raise InputError(f"{folder} now holds the result of another scene: open it again")
        grouping = read_grouping(locate(layout.GROUPING))
    history = read_history(locate(layout.EDITS), len(grouping.leaf_of_row), granularity)
    return Stored(grouping, origin, history, stamp, text)


def run_stamp(locate: Locate) -> tuple[int, ...]:
    """Changes when a new run is saved. It is empty where there is no result."""
    with suppress(OSError):
        locate(layout.SUMMARY).stat()
        status = locate(layout.GROUPING).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return ()


def with_history(stored: Stored, history: History) -> Stored:
    return replace(stored, history=history, edits_text=history.to_json(len(stored.grouping.leaf_of_row)))


@dataclass(frozen=True, eq=False)
class Shown:
    """What the folder's other files show, which may be a moment behind its edits."""

    summary: dict[str, Any]
    checksums: dict[str, Any]
    labels: np.ndarray | None
    aside: np.ndarray | None

    @staticmethod
    def read(folder: Path, locate: Locate) -> Shown:
        summary, checksums = layout.read_summary(folder, locate), layout.read_checksums(locate)
        with suppress(InputError):  # whatever is missing or changed is measured again
            layout.refuse_changed(locate, checksums, [layout.SUMMARY])
            if {layout.SUMMARY, layout.LABELS} <= checksums.keys():
                return Shown(summary, checksums, *layout.read_places(locate, checksums))
        return Shown(summary, checksums, None, None)

    def shows(self, history: History) -> bool:
        automatic = History(granularity=float(self.summary["granularity"]))
        return self.summary.get("shows", automatic.digest()) == history.digest()

    def lend_shapes(self, result: Segmentation) -> None:
        """Let a result of the same run use the haze and extents that were measured for these files."""
        if self.labels is None or self.aside is None or self.labels.shape != result.labels.shape:
            return
        with suppress(KeyError, TypeError, ValueError, IndexError):  # as format 1, which has no boxes, raises
            entries, haze = self.summary["objects"], self.aside == layout.HAZE
            kinds, up = {entry["id"]: entry["kind"] for entry in entries}, np.array(self.summary["up"], float)
            shapes = result.shapes
            if not self.shows(result.history):
                shapes = replace(shapes, labels=self.labels, kinds=kinds, up=up)
            for entry in entries:
                box = Box(*(np.array(entry["box"][name], float) for name in Box._fields))
                shapes.remember(entry["id"], haze, tuple(entry["bounds"]), box)


def _read_run(summary: dict[str, Any], folder: Path) -> tuple[Origin, float]:
    with reading(folder / layout.SUMMARY):
        run = {key: summary[key] for key in ("preset", "seed", "settings", "seconds", "source")}
        check_granularity(granularity := float(summary["granularity"]))
        return Origin(summary["source"]["fingerprint"], notes=tuple(summary["notes"]), **run), granularity
