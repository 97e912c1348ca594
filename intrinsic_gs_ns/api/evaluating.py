"""From a result and masks to a report."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from ..errors import InputError
from ..evaluation import Report, evaluate_labels
from ..export.selection import find_objects
from ..options import Rule
from ..rendering import resolve_device
from ..result import Result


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
        chosen=find_objects(result, objects),
        rows=np.flatnonzero(~deleted) if deleted.any() else None,
        device=resolve_device(device),
    )
