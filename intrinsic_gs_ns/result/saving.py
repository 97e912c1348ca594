"""Writing a result folder, and making its files follow the edits."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.staging import Locate, locked, refuse_overwriting, staged
from ..formats.ply import write_ply
from ..scene import Scene
from ..threads import map_threads, side_by_side
from . import layout
from .arrays import viewing_to_json, write_grouping, write_snapshot
from .history import History, read_history
from .objects import SceneObject
from .origin import fingerprint
from .segmentation import Segmentation
from .stored import Shown, Stored, run_stamp

_ALWAYS_WRITTEN = (
    layout.LABELS,
    layout.ASIDE,
    layout.SUMMARY,
    layout.OVERVIEW,
    layout.GROUPING,
    layout.CHECKSUMS,
)


def check_folder(folder: Path, scene: Scene, scene_fingerprint: str) -> History:
    """Refuse now what `write_folder` would refuse after the work. Returns the edits that it would keep."""
    history = layout.read_folder(folder, lambda at: _survey(folder, at, scene, scene_fingerprint))[1]
    with staged(folder):
        pass
    return history


def write_folder(result: Segmentation, folder: Path, base: History | None) -> Stored:
    """Save a whole result, with the edits that the folder holds already.

    `base` is the folder's history when the result was read from it, if it was.
    """
    scene, rows = result.scene, len(result.labels)
    origin = replace(result.origin, fingerprint=result.origin.fingerprint or fingerprint(scene))
    origin = replace(origin, source=_describe_source(result, folder) | {"fingerprint": origin.fingerprint})
    result = result.derived(origin=origin)
    saved: list[Stored] = []

    def joined(theirs: History) -> History:
        ours = result.history
        if base is not None:
            return replace(ours.rebased(base, theirs), granularity=ours.granularity)
        earlier, later = sorted([ours, theirs], key=lambda history: (len(history.edits), len(history.undone)))
        if later.edits[: len(earlier.edits)] != earlier.edits:
            raise InputError(f"{folder / layout.EDITS} holds other edits: move it, or choose another folder")
        return replace(later, granularity=ours.granularity)

    @contextmanager
    def replacing() -> Iterator[list[str]]:
        with locked(folder / layout.FILES_LOCK), layout.holding(folder):
            # Another run, or an edit, may have come while the files were written.
            replaced, theirs = _survey(folder, folder.joinpath, scene, origin.fingerprint)
            history = joined(theirs)
            text = history.to_json(rows) if history.edits or history.undone else None
            if text:
                (new / layout.EDITS).write_bytes(text)
            yield [*replaced, layout.EDITS]
            saved.append(Stored(result.grouping, origin, history, run_stamp(folder.joinpath), text))

    shown = result.with_history(joined(check_folder(folder, scene, origin.fingerprint)))
    with staged(folder, replacing=replacing()) as new:
        write_grouping(new / layout.GROUPING, result.grouping)
        if "path" not in origin.source:
            write_snapshot(new / layout.SNAPSHOT, scene)
        _write_viewing(new, scene, origin.source)
        _write_shown(new, shown, None, with_pictures=True)
        layout.write_checksums(new, {})
    return saved[0]


def rewrite_files(result: Segmentation, folder: Path, *, pictures: bool) -> None:
    """Make the folder's files show a result of its own run. The caller holds the lock of the files.

    Only the PLYs whose rows changed are written, and the pictures only if they are asked for.
    """
    shown = Shown.read(folder, folder.joinpath)
    is_current = shown.shows(result.history) and all((folder / name).exists() for name in shown.checksums)
    if is_current and (not pictures or shown.summary.get("pictures_current", True)):
        return
    gone: set[str] = set()

    @contextmanager
    def replacing() -> Iterator[Collection[str]]:
        layout.refuse_changed(folder.joinpath, shown.checksums, gone)
        with layout.holding(folder):
            yield [*gone, layout.CHECKSUMS]

    with staged(folder, replacing=replacing()) as new:
        files = _write_shown(new, result, (folder, shown), with_pictures=pictures)
        if layout.VIEWING not in shown.checksums:  # as in format 1
            _write_viewing(new, result.scene, result.origin.source)
        gone |= {name for name in shown.checksums if name.endswith(".ply") and name not in files}
        kept = {name: checksum for name, checksum in shown.checksums.items() if name not in gone}
        layout.write_checksums(new, kept)
        gone |= {name for name in kept if (new / name).exists()}


def behind(error: InputError) -> str:
    """What to tell the user when `rewrite_files` fails."""
    return f"The edits are saved, but the folder's other files do not show them: {error}"


def _survey(folder: Path, locate: Locate, scene: Scene, scene_fingerprint: str) -> tuple[list[str], History]:
    """The files that saving this scene's result replaces, and the edits to keep. Refuses to lose anything."""
    checksums = layout.read_checksums(locate)
    replaced = [name for name in checksums if locate(name).is_file()]
    layout.refuse_changed(locate, checksums, replaced)
    replaced += [layout.CHECKSUMS] if replaced else []
    needed = [*_ALWAYS_WRITTEN, layout.VIEWING if scene.source else layout.SNAPSHOT]
    needed += [] if (folder / layout.OBJECTS).is_dir() else [layout.OBJECTS]
    refuse_overwriting(folder, [name for name in needed if name not in replaced])
    sources = {os.path.realpath(path) for path in scene.source.files} if scene.source else set()
    if any(
        os.path.realpath(folder / name) in sources for name in replaced if name.endswith((".ply", ".npz"))
    ):
        raise InputError(f"the result in {folder} holds this run's own input: choose another output folder")
    if not locate(layout.EDITS).exists():
        return replaced, History()
    if layout.SUMMARY in replaced:
        source = layout.read_summary(folder, locate)["source"]
        history = read_history(locate(layout.EDITS), source["rows"], 0.0)
        if not (history.edits or history.undone) or source["fingerprint"] == scene_fingerprint:
            return replaced, history
    raise InputError(
        f"{folder / layout.EDITS} holds edits of another scene: move it, or choose another output folder"
    )


def _write_shown(
    new: Path, result: Segmentation, earlier: tuple[Path, Shown] | None, *, with_pictures: bool
) -> Collection[str]:
    result.objects  # noqa: B018 - computed once, before the threads ask for it
    write = partial(_write_objects, new, result, earlier, with_pictures=with_pictures)
    return side_by_side(write, partial(_write_pictures, new, result))[0] if with_pictures else write()


def _write_objects(
    new: Path, result: Segmentation, earlier: tuple[Path, Shown] | None, *, with_pictures: bool
) -> Collection[str]:
    """Write the files that follow from the edits, but no PLY that is there already. Returns all the PLYs."""
    scene = result.scene
    aside = (layout.HAZE * result.haze() + layout.DELETED * result.edited.deleted).astype(np.uint8)
    places = layout.places_of(result.labels, aside)
    files = layout.rows_by_file(places)
    wanted = set(files)
    if earlier and (shown := earlier[1]).labels is not None and shown.aside is not None:
        before = layout.places_of(shown.labels, shown.aside)
        moved = before != places
        changed = set(map(layout.ply_name, np.unique(np.append(before[moved], places[moved])).tolist()))
        wanted = {name for name in files if name in changed or not (earlier[0] / name).exists()}

    def write(name: str) -> None:
        (new / name).parent.mkdir(exist_ok=True)
        write_ply(new / name, scene, files[name], scene.at().take(files[name]) if scene.motion else None)

    map_threads(write, sorted(wanted, key=lambda name: -len(files[name])))
    np.save(new / layout.LABELS, result.labels)
    np.save(new / layout.ASIDE, aside)
    (new / layout.SUMMARY).write_text(_summary(result, with_pictures), encoding="utf-8")
    return files


def _write_viewing(folder: Path, scene: Scene, source: dict[str, Any]) -> None:
    """With the PLYs, this stands for a static scene whose own files are gone."""
    if "path" in source and scene.motion is None:
        (folder / layout.VIEWING).write_text(viewing_to_json(scene), encoding="utf-8")


def _write_pictures(folder: Path, result: Segmentation) -> None:
    from .images import write_png
    from .overview import pictures  # which loads the rasterizer

    map_threads(lambda picture: write_png(folder / picture[0], picture[1]), pictures(result).items())


def _describe_source(result: Segmentation, folder: Path) -> dict[str, Any]:
    scene, source, recorded = result.scene, result.scene.source, result.origin.source
    described: dict[str, Any] = {
        "format": "tensors",
        "rows": len(scene.gaussians),
        "dynamic": scene.motion is not None,
        "cameras": len(scene.cameras),
    }
    if scene.dataset_to_scene is not None:
        described["dataset_to_scene"] = scene.dataset_to_scene.tolist()
    if source is not None:
        places = {"path": source.path, "data": source.data}
        described |= {"format": source.format} | {key: str(path) for key, path in places.items() if path}
        described |= {"options": source.options} if source.options else {}
    elif "path" in recorded:  # the scene was read from a result's own PLYs
        described = dict(recorded)
    for key in {"path", "data"} & described.keys():
        with suppress(ValueError):  # no relative path leads to another Windows drive
            described[f"relative_{key}"] = Path(os.path.relpath(described[key], folder)).as_posix()
    return dict(sorted(described.items()))


def _summary(result: Segmentation, with_pictures: bool) -> str:
    origin, deleted = result.origin, int(np.count_nonzero(result.edited.deleted))
    head = {
        "format_version": layout.FORMAT_VERSION,
        "source": origin.source,
        "preset": origin.preset,
        "seed": origin.seed,
        "settings": origin.settings,
        "granularity": result.granularity,
        "edits": len(result.edits),
        "shows": result.history.digest(),
        "pictures_current": with_pictures,
        "seconds": {stage: round(seconds, 3) for stage, seconds in origin.seconds.items()},
        "notes": origin.notes,
        "up": result.up.round(6).tolist(),
        "unassigned": int(result.edited.sizes[0]) - deleted,
        "deleted": deleted,
    }
    # One line for each key and each object, so that people can read it and grep it.
    lines = [f' "{key}": {json.dumps(value, default=str)},' for key, value in head.items()]
    listed = ",\n".join(f"  {json.dumps(_entry(entry))}" for entry in result.objects)
    return "\n".join(["{", *lines, ' "objects": [', listed, " ]", "}", ""])


def _entry(entry: SceneObject) -> dict[str, Any]:
    return {key: value for key, value in vars(entry).items() if not key.startswith("_")} | {
        "haze": entry.haze,
        "bounds": entry.bounds,
        "box": {name: array.tolist() for name, array in entry.box._asdict().items()},
        "stands_on": entry.stands_on,
        "file": layout.ply_name(entry.id),
    }
