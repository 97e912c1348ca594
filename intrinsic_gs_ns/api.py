"""From a scene to a result, and from a result and masks to a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from importlib import import_module
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from .errors import InputError
from .evaluation import Report, evaluate_labels
from .files.paths import absolute
from .journal import Journal
from .methods.registry import Settings, refuse_idle_settings, resolve_preset
from .options import Device, Rule, check_choice
from .readers import check_cameras, read_scene
from .readers.tensors import Pose, attach, scene_from_splats
from .rendering import resolve_device
from .result import Result
from .result.corrections import up_vector
from .result.objects import check_granularity
from .result.origin import Origin, fingerprint
from .result.saving import check_folder
from .scene import Scene
from .threads import serial_blas

MAX_SEED = 2**31 - 1


def segment(
    source: Scene | Mapping[str, Any] | str | PathLike[str],
    *,
    data: str | PathLike[str] | None = None,
    lod: int | None = None,
    without_motion: bool = False,
    viewmats: Any = None,
    Ks: Any = None,
    width: int | None = None,
    height: int | None = None,
    times: Any = None,
    pose: Pose | None = None,
    preset: str | Settings = "default",
    up: str | Sequence[float] | np.ndarray | None = None,
    granularity: float = 0.0,
    seed: int = 0,
    device: str = "auto",
    output_dir: str | PathLike[str] | None = None,
    on_stage: Callable[[str], None] | None = None,
) -> Result:
    """Split a trained splat into objects.

    Args:
        source: A path that the command would accept, a `Scene`, or gsplat's `splats` dict on any device:
            `means` (N, 3), `quats` (N, 4) in wxyz order, `scales` (N, 3) as logarithms, `opacities` (N,) as
            logits, `sh0` (N, 1, 3) and optionally `shN` (N, K, 3).
        data: The dataset of a path, for its cameras and photographs.
        lod: The level of a path that is a streamed SOG. The default is 0, the finest.
        without_motion: Read a path's 4D model as a still scene of its stored Gaussians.
        viewmats: (C, 4, 4) world-to-camera matrices with OpenCV axes, for a `splats` dict.
        Ks: (C, 3, 3) or (3, 3) intrinsics of those cameras.
        width: Their images' width in pixels.
        height: Their images' height in pixels.
        times: (C,) each camera's time in [0, 1], where there is a `pose`.
        pose: For a 4D `splats` dict: takes a time in [0, 1], and returns the entries that differ then.
        preset: "default", "paper", or the settings of either.
        up: The scene's up direction, as an axis such as "z" or "-y", or a vector. The default is a correction
            that `output_dir` holds, or else an estimate.
        granularity: From -4 (finest parts) through 0 (objects) to 4 (coarsest groups).
        seed: The same seed gives the same labels.
        device: "auto", "cpu" or "cuda", for rendering and deformation. The default method takes a GPU
            only with "cuda".
        output_dir: Also save the result here. An unusable folder is refused before the work starts.
        on_stage: Called with the name of each stage as it starts.
    """
    name, settings = resolve_preset(preset)
    refuse_idle_settings(settings)
    check_granularity(granularity)
    if not isinstance(seed, Integral) or not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed must be a whole number from 0 to {MAX_SEED}, not {seed!r}")
    check_choice("device", device, Device)
    direction = None if up is None else up_vector(up)
    journal = Journal(on_stage)
    extras = {"viewmats": viewmats, "Ks": Ks, "width": width, "height": height, "times": times, "pose": pose}
    with journal.stage("read"):
        scene = _open(source, {"data": data, "lod": lod, "without_motion": without_motion}, extras)
        refuse_idle_settings(settings, scene)
        # Loading torch takes seconds, and a GPU would do only a small part of the default method.
        device = resolve_device("cpu" if (device, name) == ("auto", "default") else device)
        scene_fingerprint = fingerprint(scene)
        if output_dir is not None:
            corrected = check_folder(absolute(output_dir), scene, scene_fingerprint).up
            scene = scene if corrected is None else replace(scene, up=corrected)
        scene = scene if direction is None else replace(scene, up=direction)
        scene = check_cameras(scene)
        _count_unusable(scene, device, journal)
    group = import_module(f".methods.{name}.pipeline", __package__).group
    with serial_blas():
        grouping = group(scene, settings, seed=int(seed), device=device, journal=journal)
    grouping = grouping if scene.up is None else replace(grouping, up=scene.up)
    notes = (*scene.notes, *journal.notes)
    origin = Origin(scene_fingerprint, name, int(seed), asdict(settings), dict(journal.seconds), notes)
    result = Result(scene, grouping, float(granularity), origin=origin)
    if output_dir is None:
        return result
    with journal.stage("write"):
        result = result.save(output_dir)
        # What is said now goes before a correction among the edits that the folder kept.
        return (
            result
            if direction is None or np.allclose(result.up, direction)
            else result.set_up(direction).save()
        )


def segment_again(result: Result) -> Result:
    """A new run like the one that made a result, under its present up. It has no edits and no folder."""
    origin = result.origin
    preset = type(resolve_preset(origin.preset)[1])
    # An earlier release had other settings.
    known = {field.name: origin.settings.get(field.name, field.default) for field in fields(preset)}
    return segment(result.scene, preset=preset(**known), up=result.up, seed=origin.seed)


def _open(source: Any, options: dict[str, Any], extras: dict[str, Any]) -> Scene:
    is_path = isinstance(source, str | PathLike)
    if options["data"] is not None and not is_path:
        raise InputError(
            "data goes with a path; give a splats dict its cameras as viewmats, Ks, width and height"
        )
    if (options["lod"] is not None or options["without_motion"]) and not is_path:
        raise InputError("lod and without_motion say how to read a file, so they go with a path")
    if is_path or isinstance(source, Scene):
        if given := [name for name, value in extras.items() if value is not None]:
            raise InputError(
                f"{', '.join(given)} can go only with a splats dict: a path or Scene brings its own"
            )
        return source if isinstance(source, Scene) else read_scene(source, **options)
    return attach(scene_from_splats(source), **extras)


def _count_unusable(scene: Scene, device: str, journal: Journal) -> None:
    usable = np.count_nonzero(scene.gaussians.usable & scene.at(device=device).usable)
    if not usable:
        name = scene.source.path if scene.source else "the scene"
        raise InputError(f"{name} holds no usable Gaussian: every row is missing or not finite")
    if unusable := len(scene.gaussians) - usable:
        journal.notes.append(f"{unusable:,} rows are not finite or not Gaussians, and keep label 0.")


def evaluate(
    result: Result,
    masks: str | PathLike[str] | None = None,
    *,
    rule: Rule = "pooled",
    objects: Sequence[int | str] = (),
    labels: np.ndarray | None = None,
    device: str = "auto",
) -> Report:
    """Score a result, with its edits, against true masks.

    Args:
        result: What `segment` or `load_result` returned.
        masks: A folder of PNGs of object ids, named after the views' images, or a scene of Mask-Benchmark.
            The default is `instances` in the scene's dataset.
        rule: "pooled", "per-frame" or "alone".
        objects: The ids or names that stand for the masks' only target, in place of the best single one.
        labels: (N,) integers from any method, to score in place of the result's. Below 1 is unassigned.
        device: "auto", "cpu" or "cuda".
    """
    source, deleted = result.scene.source, result.edited.deleted
    if masks is None:
        masks = (source.data or source.path) / "instances" if source else None
        if not (masks and masks.is_dir()):
            raise InputError("no masks lie beside the scene's cameras: name their folder with --masks")
    if labels is not None:
        if len(objects):
            raise InputError("objects are the result's own, so they cannot be chosen among other labels")
        return evaluate_labels(result.scene, labels, masks, rule=rule, device=resolve_device(device))
    return evaluate_labels(
        result.scene,
        result.labels,
        masks,
        rule=rule,
        chosen=result.find(objects),
        rows=np.flatnonzero(~deleted) if deleted.any() else None,
        device=resolve_device(device),
    )
