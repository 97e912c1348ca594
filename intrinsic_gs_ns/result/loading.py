"""Reading a result folder, and finding its scene again."""

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.faults import reading
from ..files.paths import absolute
from ..readers import DEMO, check_cameras, read_scene
from ..scene import Scene
from . import layout
from .arrays import read_grouping, read_snapshot
from .edits import EDITS_FILE, apply_edits, read_edits
from .objects import check_granularity, cut
from .origin import Origin, fingerprint
from .result import Result


def load_result(
    folder: str | PathLike[str],
    *,
    source: Scene | str | PathLike[str] | None = None,
    data: str | PathLike[str] | None = None,
) -> Result:
    """Open a result folder, with its edits.

    The scene is read from where it was, or from near the folder if it has moved. `source` and `data` name
    the scene and its dataset if they are elsewhere. A scene that has changed is refused.
    """
    folder = absolute(folder)
    summary = layout.read_summary(folder)
    grouping = read_grouping(folder / layout.GROUPING)
    rows = len(grouping.leaf_of_row)
    origin, granularity = _read_run(summary, folder)
    if isinstance(source, Scene):
        scene = source if fingerprint(source) == origin.fingerprint else None
    elif source is None and "path" not in summary["source"]:
        scene = read_snapshot(folder / layout.SNAPSHOT)
        if summary["source"].get("dynamic"):
            scene = replace(scene, notes=("The motion came from Python, so only its middle time is here.",))
    else:
        scene = _find_scene(folder, summary["source"], source, data)
    if scene is None or len(scene.gaussians) != rows:
        raise InputError(f"the scene is not the one that {folder} was made from")
    return Result(scene, grouping, granularity, read_edits(folder / EDITS_FILE, rows), origin, folder)


def load_labels(folder: str | PathLike[str], *, granularity: float | None = None) -> np.ndarray:
    """(N,) int32 labels with the edits applied, at any granularity. This does not need the scene."""
    folder = absolute(folder)
    _, saved = _read_run(layout.read_summary(folder), folder)
    granularity = saved if granularity is None else granularity
    check_granularity(granularity)
    labels = cut(read_grouping(folder / layout.GROUPING), granularity).labels
    return apply_edits(labels, read_edits(folder / EDITS_FILE, len(labels))).labels


def _read_run(summary: dict[str, Any], folder: Path) -> tuple[Origin, float]:
    with reading(folder / layout.SUMMARY):
        run = {key: summary[key] for key in ("preset", "seed", "settings", "seconds")}
        origin = Origin(summary["source"]["fingerprint"], notes=tuple(summary["notes"]), **run)
        return origin, float(summary["granularity"])


def _find_scene(
    folder: Path,
    recorded: dict[str, Any],
    source: str | PathLike[str] | None,
    data: str | PathLike[str] | None,
) -> Scene:
    paths = _places(folder, recorded, "path") if source is None else [Path(source)]
    datasets = _places(folder, recorded, "data") if data is None else [Path(data)]
    failures = []
    for path in paths:
        try:
            scene = read_scene(path, data=datasets[0] if datasets else None)
        except InputError as error:
            failures.append(error)
            continue
        if fingerprint(scene) == recorded["fingerprint"]:
            if "data" in recorded and not datasets:
                missing = f"The dataset {recorded['data']} was not found: give its new place with --data."
                scene = replace(scene, notes=(*scene.notes, missing))
            # Cameras that the run did not use may be the ones that it found to be wrong.
            return scene if data is None and recorded.get("cameras") else check_cameras(scene)
        failures.append(
            InputError(
                f"{path} differs from the scene that {folder} was made from: "
                "segment it again, or give the original with --source"
            )
        )
    if failures:
        raise failures[0]
    raise InputError(
        f"{recorded['path']}, the scene of {folder}, was not found: give its new place with --source"
    )


def _places(folder: Path, recorded: dict[str, Any], key: str) -> list[Path]:
    """Where a recorded path may be now: moved with the result, where it was, or by name nearby."""
    if key not in recorded:
        return []
    # The result may have been written on another system.
    name = str(recorded[key]).replace("\\", "/").rpartition("/")[2]
    places = layout.recorded_places(folder, recorded, key)
    if key == "path":  # only a scene has a fingerprint, which makes guesses safe
        places += [folder.parent / name, folder / name, Path(name), DEMO.parent / name]
    return list(
        dict.fromkeys(Path(os.path.normpath(place)).absolute() for place in places if os.path.lexists(place))
    )
