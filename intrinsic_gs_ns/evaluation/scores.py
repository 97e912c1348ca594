"""Single-segment IoU, pixel accuracy and the greedy-union bound."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..options import Rule, check_choice
from ..rendering.frame import Frame
from ..rendering.sequence import open_frames
from ..scene import Scene
from .masks import Masks, read_masks

_UNUSED_LABELS = 1 << 16
RULES = {
    "pooled": "all Gaussians drawn, a pixel on above half of its blend weight, pixels pooled over views",
    "per-frame": "all Gaussians drawn, a pixel on above half of its blend weight, IoU averaged over views",
    "alone": "only the chosen Gaussians drawn, a pixel on from alpha 0.5, IoU averaged over views",
}


@dataclass(frozen=True)
class ObjectScore:
    id: int
    """The object's id in the masks."""
    name: str
    labels: tuple[int, ...]
    """The segments that stand for it: the one with the best pooled IoU, unless the caller chose."""
    iou: float
    accuracy: float
    """The share of all pixels that are right, averaged over views."""
    greedy_iou: float
    """The pooled IoU of the union of segments that greedy search finds."""


@dataclass(frozen=True)
class Report:
    rule: str
    """The rendering, the averaging and the selection behind the figures."""
    views: int
    objects: tuple[ObjectScore, ...]

    @property
    def miou(self) -> float:
        return float(np.mean([score.iou for score in self.objects]))

    @property
    def macc(self) -> float:
        return float(np.mean([score.accuracy for score in self.objects]))

    @property
    def greedy_miou(self) -> float:
        return float(np.mean([score.greedy_iou for score in self.objects]))


def evaluate_labels(
    scene: Scene,
    labels: np.ndarray,
    masks: Masks | str | PathLike[str],
    *,
    rule: Rule = "pooled",
    chosen: Sequence[int] = (),
    rows: np.ndarray | None = None,
    device: str = "cpu",
) -> Report:
    """Score (N,) labels, where 0 is unassigned, against a folder of masks.

    `chosen` names the segments that stand for the masks' only target. `rows` limits what is drawn.
    """
    check_choice("rule", rule, Rule)
    count = len(scene.gaussians)
    if labels.shape != (count,) or labels.dtype.kind not in "iub":
        raise InputError(f"labels must be {count} integers, not {labels.dtype} of shape {labels.shape}")
    if labels.max(initial=0) > _UNUSED_LABELS + count:
        raise InputError(f"labels must count up from 1, and one is {labels.max()}")
    masks = masks if isinstance(masks, Masks) else read_masks(Path(masks), scene)
    frames = open_frames(scene, masks.cameras, rows=rows, device=device)
    scores = score_frames(frames, labels if rows is None else labels[rows], masks, rule=rule, chosen=chosen)
    if rule == "alone":
        scores = [_rescore_alone(scene, labels, masks, score, device) for score in scores]
    selection = "segments chosen by the user" if chosen else "each object takes its best single segment"
    selection += ", one to one" if masks.one_to_one else ""
    return Report(f"{rule}: {RULES[rule]}; {selection}", len(masks.views), tuple(scores))


def score_frames(
    frames: Iterable[Frame],
    labels: np.ndarray,
    masks: Masks,
    *,
    rule: Rule = "pooled",
    chosen: Sequence[int] = (),
) -> list[ObjectScore]:
    """Score each object with all Gaussians drawn, given a frame for each of the masks' views."""
    ids, drawn, shared = _count_pixels(frames, labels, masks)
    if not ids:
        raise InputError("the masks show no object: every pixel is 0")
    if chosen and len(ids) > 1:
        raise InputError(f"segments can be chosen only for masks of one target, and these show {len(ids)}")
    true = shared.sum(axis=2)
    pooled = _iou(shared.sum(axis=1), drawn.sum(axis=0), true.sum(axis=1)[:, None])
    pooled[:, 0] = 0
    choices = [sorted(set(chosen))] if chosen else _choose(pooled, masks.one_to_one)
    scores = []
    for index, (object_id, choice) in enumerate(zip(ids, choices, strict=True)):
        counts = shared[index][:, choice].sum(axis=1), drawn[:, choice].sum(axis=1), true[index]
        iou, accuracy = _summarise(masks, object_id, np.array(counts), pool=rule == "pooled")
        greedy = _greedy_union(shared[index].sum(axis=0)[1:], drawn.sum(axis=0)[1:], true[index].sum())
        name = masks.names.get(object_id, str(object_id))
        scores.append(ObjectScore(object_id, name, tuple(choice), iou, accuracy, greedy))
    return scores


def _count_pixels(
    frames: Iterable[Frame], labels: np.ndarray, masks: Masks
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Object ids, the (views, labels) pixels drawn, and the (objects, views, labels) pixels inside masks."""
    labels = np.ascontiguousarray(labels, np.int32)
    drawn = np.zeros((len(masks.views), int(labels.max(initial=0)) + 1), np.int64)
    shared: dict[int, np.ndarray] = {}
    for index, (frame, view) in enumerate(zip(frames, masks.views, strict=True)):
        label_map = frame.label_map(labels)
        drawn[index] = np.bincount(label_map.ravel(), minlength=drawn.shape[1])
        for object_id, mask in view.read().items():
            if object_id not in shared:
                shared[object_id] = np.zeros_like(drawn)
            shared[object_id][index] = np.bincount(label_map[mask], minlength=drawn.shape[1])
    return sorted(shared), drawn, np.array([shared[object_id] for object_id in sorted(shared)])


def _iou(shared: np.ndarray, drawn: np.ndarray, true: np.ndarray) -> np.ndarray:
    """An empty union scores 0."""
    return shared / np.maximum(drawn + true - shared, 1)


def _choose(pooled: np.ndarray, one_to_one: bool) -> list[list[int]]:
    """Each object's segment, or none where no segment touches it."""
    best = dict(enumerate(pooled.argmax(axis=1).tolist()))
    if one_to_one:
        from scipy.optimize import linear_sum_assignment

        best = dict(np.transpose(linear_sum_assignment(pooled, maximize=True)).tolist())
    return [[best[index]] if pooled[index, best.get(index, 0)] else [] for index in range(len(pooled))]


def _summarise(masks: Masks, object_id: int, counts: np.ndarray, *, pool: bool) -> tuple[float, float]:
    """IoU and accuracy from (3, views) shared, drawn and true pixels, over the object's own views."""
    scored = [None in view.files or object_id in view.files for view in masks.views]
    shared, drawn, true = counts = counts[:, scored]
    pixels = np.array([camera.width * camera.height for camera in masks.cameras])[scored]
    iou = _iou(*counts.sum(axis=1)) if pool else _iou(shared, drawn, true).mean()
    return float(iou), float(np.mean(1 - (drawn + true - 2 * shared) / pixels))


def _greedy_union(shared: np.ndarray, drawn: np.ndarray, true: np.ndarray) -> float:
    shared, drawn = shared[shared > 0], drawn[shared > 0]
    best, total_shared, total_drawn = 0.0, 0, 0
    while len(shared):
        ious = _iou(total_shared + shared, total_drawn + drawn, true)
        pick = int(ious.argmax())
        if ious[pick] <= best:
            break
        best, total_shared, total_drawn = (
            float(ious[pick]),
            total_shared + shared[pick],
            total_drawn + drawn[pick],
        )
        shared, drawn = np.delete(shared, pick), np.delete(drawn, pick)
    return best


def _rescore_alone(
    scene: Scene, labels: np.ndarray, masks: Masks, score: ObjectScore, device: str
) -> ObjectScore:
    rows = np.flatnonzero(np.isin(labels, score.labels))
    if not len(rows):
        return score
    counts = []
    for frame, view in zip(
        open_frames(scene, masks.cameras, rows=rows, device=device), masks.views, strict=True
    ):
        drawn = silhouette(frame)
        true = view.read().get(score.id, np.zeros_like(drawn))
        counts.append([np.count_nonzero(mask) for mask in (drawn & true, drawn, true)])
    iou, accuracy = _summarise(masks, score.id, np.transpose(counts), pool=False)
    return replace(score, iou=iou, accuracy=accuracy)


def silhouette(frame: Frame) -> np.ndarray:
    """(H, W) bool: where the frame's Gaussians reach an alpha of a half."""
    return frame.blend(np.zeros((len(frame.gaussians), 3), np.float32))[..., 3] >= 0.5
