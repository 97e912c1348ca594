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
from ..files.ply_elements import read_header
from ..files.staging import Locate
from ..formats import ply
from ..formats.comments import with_comments
from ..readers import DEMO, check_cameras, read_scene
from ..scene import Scene
from . import layout
from .arrays import read_snapshot, with_viewing
from .edits import apply_edits
from .objects import check_granularity, cut
from .origin import fingerprint
from .result import Result
from .saving import behind
from .stored import Shown, Stored, read_stored


def load_result(
    folder: str | PathLike[str],
    *,
    source: Scene | str | PathLike[str] | None = None,
    data: str | PathLike[str] | None = None,
) -> Result:
    """Open a result folder, with its edits, at the granularity last chosen.

    The scene is read from where it was, or from near the folder if it has moved. A static one that is gone or
    has changed is read from the result's own PLYs. `source` and `data` name the scene and its dataset if they
    are elsewhere.
    """
    folder = absolute(folder)

    def read(locate: Locate) -> tuple[Stored, Shown, Scene | None]:
        stored = read_stored(folder, locate)
        has_copy = source is None and "path" not in stored.origin.source
        return (
            stored,
            Shown.read(folder, locate),
            read_snapshot(locate(layout.SNAPSHOT)) if has_copy else None,
        )

    stored, shown, scene = layout.read_folder(folder, read)
    recorded = stored.origin.source
    if isinstance(source, Scene):
        scene = source if fingerprint(source) == stored.origin.fingerprint else None
    elif scene is None:
        scene = _open_scene(folder, recorded, source, data)
    elif recorded.get("dynamic"):
        scene = _noted(scene, "The motion came from Python, so only its middle time is here.")
    if scene is None or len(scene.gaussians) != len(stored.grouping.leaf_of_row):
        raise InputError(f"the scene is not the one that {folder} was made from")
    result = Result(
        scene, stored.grouping, origin=stored.origin, folder=folder, stored=stored, **vars(stored.history)
    )
    shown.lend_shapes(result)
    # Reading leaves a folder of format 1 as it is, so that the release which wrote it can still open it.
    if shown.summary["format_version"] == 1 or shown.shows(result.history):
        return result
    try:
        return result.refresh()
    except InputError as error:
        return result.derived(scene=_noted(scene, behind(error)))


def load_labels(folder: str | PathLike[str], *, granularity: float | None = None) -> np.ndarray:
    """(N,) int32 labels with the edits applied, at any granularity. This does not need the scene."""
    path = absolute(folder)
    stored = layout.read_folder(path, lambda locate: read_stored(path, locate))
    granularity = stored.history.granularity if granularity is None else granularity
    check_granularity(granularity)
    return apply_edits(cut(stored.grouping, granularity).labels, stored.history.edits).labels


def _noted(scene: Scene, note: str) -> Scene:
    return replace(scene, notes=(*scene.notes, note))


def _open_scene(
    folder: Path,
    recorded: dict[str, Any],
    source: str | PathLike[str] | None,
    data: str | PathLike[str] | None,
) -> Scene:
    try:
        return _find_scene(folder, recorded, source, data)
    except InputError as lost:
        if source is not None or data is not None or recorded.get("dynamic"):
            raise
        try:
            scene = layout.read_folder(folder, lambda locate: _reassemble(folder, locate, recorded))
        except InputError as error:
            raise InputError(f"{lost}. The result's own copy is not whole either: {error}") from error
    return _noted(scene, f"{recorded['path']} is gone or has changed, so the result's own PLYs stand for it.")


def _reassemble(folder: Path, locate: Locate, recorded: dict[str, Any]) -> Scene:
    """A static scene, from the PLYs that hold each of its rows once."""
    if layout.read_summary(folder, locate)["source"].get("fingerprint") != recorded["fingerprint"]:
        raise InputError(f"{folder} has just been replaced")
    checksums = layout.read_checksums(locate)
    labels, aside = layout.read_places(locate, checksums)
    files = layout.rows_by_file(layout.places_of(labels, aside))
    layout.refuse_changed(locate, checksums, [*files, layout.VIEWING])
    records = np.empty(0)
    for name, rows in files.items():
        with reading(locate(name)):
            part = ply.read_vertices(locate(name))
            records = records if len(records) else np.empty(len(labels), part.dtype)
            if (part.dtype, len(part)) != (records.dtype, len(rows)):
                raise InputError("it does not hold the rows that labels.npy gives it")
            # Whole rows move as plain bytes many times faster than field by field.
            records.view(f"V{records.itemsize}")[rows] = part.view(f"V{records.itemsize}")
    with reading(folder / layout.VIEWING):
        moved = np.array(recorded["dataset_to_scene"], float) if "dataset_to_scene" in recorded else None
        scene = Scene(ply.to_gaussians(records), records=records, dataset_to_scene=moved)
        scene = with_comments(scene, read_header(locate(next(iter(files)))).comments)
        viewing = locate(layout.VIEWING)
        return with_viewing(scene, viewing.read_bytes()) if viewing.exists() else scene


def _find_scene(
    folder: Path,
    recorded: dict[str, Any],
    source: str | PathLike[str] | None,
    data: str | PathLike[str] | None,
) -> Scene:
    paths = _places(folder, recorded, "path") if source is None else [Path(source)]
    datasets = _places(folder, recorded, "data") if data is None else [Path(data)]
    with reading(folder / layout.SUMMARY):
        options = {
            "lod": recorded.get("options", {}).get("lod"),
            "without_motion": not recorded.get("dynamic"),
        }
    failures = []
    for path in paths:
        try:
            scene = read_scene(path, data=datasets[0] if datasets else None, **options)
        except InputError as error:
            failures.append(error)
            continue
        if fingerprint(scene) == recorded["fingerprint"]:
            if "data" in recorded and not datasets:
                missing = f"The dataset {recorded['data']} was not found: give its new place with --data."
                scene = _noted(scene, missing)
            return scene if data is None else check_cameras(scene)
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
