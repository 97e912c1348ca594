"""Writing a result folder."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.staging import staged
from ..formats.ply import write_ply
from ..scene import Scene
from ..threads import map_threads
from . import layout
from .arrays import write_grouping, write_snapshot
from .edits import EDITS_FILE, Edit, edits_to_json, read_edits
from .images import write_png
from .objects import rows_by_label
from .origin import fingerprint
from .overview import overview
from .segmentation import Segmentation


def check_folder(folder: Path, scene: Scene, scene_fingerprint: str) -> None:
    """Refuse now what `write_folder` would refuse after the work."""
    _replaced_files(folder, scene, scene_fingerprint)
    read_edits(folder / EDITS_FILE, len(scene.gaussians))
    with staged(folder):
        pass


def _replaced_files(folder: Path, scene: Scene, scene_fingerprint: str) -> list[str]:
    """The files that saving this scene's result would replace. Refuses if that would lose anything."""
    replaced = layout.replaceable_files(folder)
    sources = {path.resolve() for path in scene.source.files} if scene.source else set()
    if any((folder / name).resolve() in sources for name in replaced):
        raise InputError(f"the result in {folder} holds this run's own input: choose another output folder")
    if (folder / EDITS_FILE).exists() and (
        layout.SUMMARY not in replaced
        or layout.read_summary(folder)["source"]["fingerprint"] != scene_fingerprint
    ):
        raise InputError(
            f"{folder / EDITS_FILE} holds edits of another scene: move it, or choose another output folder"
        )
    return replaced


def write_folder(result: Segmentation, folder: Path) -> tuple[Edit, ...]:
    """Save the automatic result and the edits, and return the edits that the folder then holds."""
    scene = result.scene
    scene_fingerprint = result.origin.fingerprint or fingerprint(scene)
    replaced = _replaced_files(folder, scene, scene_fingerprint)
    edits = _later_edits(result, folder)
    automatic = replace(result, edits=()) if result.edits else result
    with staged(folder, replacing=replaced + ([EDITS_FILE] if edits else [])) as new:
        write_png(new / layout.OVERVIEW, overview(automatic))
        _write_objects(new / layout.OBJECTS, automatic)
        np.save(new / layout.LABELS, automatic.labels)
        write_grouping(new / layout.GROUPING, result.grouping)
        if scene.source is None:
            write_snapshot(new / layout.SNAPSHOT, scene)
        source = _describe_source(scene, folder) | {"fingerprint": scene_fingerprint}
        (new / layout.SUMMARY).write_text(_summary(automatic, source), encoding="utf-8")
        layout.write_checksums(new)
        if edits:
            (new / EDITS_FILE).write_text(edits_to_json(edits, len(scene.gaussians)), encoding="utf-8")
    return edits


def write_edits(result: Segmentation, folder: Path) -> None:
    recorded = layout.read_summary(folder)["source"].get("fingerprint")
    if recorded != (result.origin.fingerprint or fingerprint(result.scene)):
        raise InputError(f"{folder} now holds the result of another scene, so these edits were not saved")
    with staged(folder, replacing=[EDITS_FILE]) as new:
        if result.edits:
            text = edits_to_json(result.edits, len(result.scene.gaussians))
            (new / EDITS_FILE).write_text(text, encoding="utf-8")


def object_stem(label: int) -> str:
    """The name of an object's file, without its extension."""
    return f"{label:03d}" if label else layout.UNASSIGNED


def _later_edits(result: Segmentation, folder: Path) -> tuple[Edit, ...]:
    stored = read_edits(folder / EDITS_FILE, len(result.scene.gaussians))
    earlier, later = sorted([stored, result.edits], key=len)
    if later[: len(earlier)] != earlier:
        raise InputError(f"{folder / EDITS_FILE} holds other edits: move it, or choose another folder")
    return later


def _write_objects(folder: Path, result: Segmentation) -> None:
    folder.mkdir()
    scene = result.scene

    def write(part: tuple[int, np.ndarray]) -> None:
        label, rows = part
        posed = scene.at().take(rows) if scene.motion else None
        write_ply(folder / f"{object_stem(label)}.ply", scene, rows, posed)

    parts = [(label, rows) for label, rows in enumerate(rows_by_label(result.labels)) if len(rows)]
    map_threads(write, sorted(parts, key=lambda part: -len(part[1])))


def _describe_source(scene: Scene, folder: Path) -> dict[str, Any]:
    described: dict[str, Any] = {
        "rows": len(scene.gaussians),
        "dynamic": scene.motion is not None,
        "cameras": len(scene.cameras),
    }
    if scene.dataset_to_scene is not None:
        described["dataset_to_scene"] = scene.dataset_to_scene.tolist()
    if scene.source is None:
        return {"format": "tensors"} | described
    for key, path in {"path": scene.source.path, "data": scene.source.data}.items():
        if path is not None:
            described[key] = str(path)
            with suppress(ValueError):  # no relative path leads to another Windows drive
                described[f"relative_{key}"] = Path(os.path.relpath(path, folder)).as_posix()
    return {"format": scene.source.format} | described


def _summary(result: Segmentation, source: dict[str, Any]) -> str:
    origin = result.origin
    head = {
        "format_version": layout.FORMAT_VERSION,
        "source": source,
        "preset": origin.preset,
        "seed": origin.seed,
        "settings": origin.settings,
        "granularity": result.granularity,
        "seconds": {stage: round(seconds, 3) for stage, seconds in origin.seconds.items()},
        "notes": origin.notes,
        "up": np.asarray(result.grouping.up, float).round(6).tolist(),
        "unassigned": int(np.count_nonzero(result.labels == 0)),
    }
    objects = (
        entry._asdict() | {"file": f"{layout.OBJECTS}/{object_stem(entry.id)}.ply"}
        for entry in result.objects
    )
    # One line for each key and each object, so that people can read it and grep it.
    lines = [f' "{key}": {json.dumps(value, default=str)},' for key, value in head.items()]
    listed = ",\n".join(f"  {json.dumps(entry)}" for entry in objects)
    return "\n".join(["{", *lines, ' "objects": [', listed, " ]", "}", ""])
