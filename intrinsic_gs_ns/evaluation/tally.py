"""Single-segment IoU, pixel accuracy and the greedy-union bound, from counts of pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..rendering import Frame
from .masks import Masks


@dataclass(frozen=True)
class ObjectScore:
    id: int
    """The object's id in the masks."""
    name: str
    labels: tuple[int, ...]
    """The segments that stand for it: the one with the best IoU under the rule, unless the caller chose."""
    iou: float
    accuracy: float
    """The share of all pixels that are right, averaged over views."""
    greedy_iou: float
    """The pooled IoU of the union of segments that greedy search finds."""


class Tally:
    """Where one labelling meets the masks. Several tallies can share the frames, which cost the most."""

    def __init__(self, labels: np.ndarray, masks: Masks) -> None:
        self._labels, self._masks = np.ascontiguousarray(labels, np.int32), masks
        self._drawn = np.zeros((len(masks.views), int(labels.max(initial=0)) + 1), np.int64)
        self._shared: dict[int, np.ndarray] = {}

    def add(self, view: int, frame: Frame, truth: dict[int, np.ndarray]) -> None:
        """Count the pixels of the masks' view with this index, given what its `read` returned."""
        label_map, count = frame.label_map(self._labels), self._drawn.shape[1]
        self._drawn[view] = np.bincount(label_map.ravel(), minlength=count)
        for object_id, mask in truth.items():
            if object_id not in self._shared:
                self._shared[object_id] = np.zeros_like(self._drawn)
            self._shared[object_id][view] = np.bincount(label_map[mask], minlength=count)

    def scores(self, *, pool: bool = True, chosen: Sequence[int] = ()) -> list[ObjectScore]:
        """Pool pixels over the views, or else average their IoUs. `chosen` overrides the best segment."""
        ids = sorted(self._shared)
        if not ids:
            raise InputError("the masks show no object: every pixel is 0")
        if chosen and len(ids) > 1:
            raise InputError(
                f"segments can be chosen only for masks of one target, and these show {len(ids)}"
            )
        shared = np.array([self._shared[i].sum(axis=0) for i in ids])
        drawn = np.array([self._drawn[self._masks.covers(i)].sum(axis=0) for i in ids])
        true = shared.sum(axis=1)
        shared[:, 0] = 0
        ious = _iou(shared, drawn, true[:, None]) if pool else np.array([self._mean_ious(i) for i in ids])
        choices = [sorted(set(chosen))] if chosen else self._choose(ious)
        scores = []
        for index, (object_id, choice) in enumerate(zip(ids, choices, strict=True)):
            inside = self._shared[object_id]
            counts = np.array(
                [pixels.sum(axis=1) for pixels in (inside[:, choice], self._drawn[:, choice], inside)]
            )
            iou, accuracy = summarise(self._masks, object_id, counts, pool=pool)
            greedy = _greedy_union(shared[index], drawn[index], true[index])
            name = self._masks.names.get(object_id, str(object_id))
            scores.append(ObjectScore(object_id, name, tuple(choice), iou, accuracy, greedy))
        return scores

    def _mean_ious(self, object_id: int) -> np.ndarray:
        """Each segment's IoU with an object, averaged over its views. Label 0 is no segment."""
        shared, drawn = (
            counts[self._masks.covers(object_id)] for counts in (self._shared[object_id], self._drawn)
        )
        return np.r_[0, _iou(shared, drawn, shared.sum(axis=1, keepdims=True)).mean(axis=0)[1:]]

    def _choose(self, ious: np.ndarray) -> list[list[int]]:
        """Each object's segment, or none where no segment is left that touches it."""
        best = dict(enumerate(ious.argmax(axis=1).tolist()))
        if self._masks.one_to_one:
            from scipy.optimize import linear_sum_assignment

            best = dict(np.transpose(linear_sum_assignment(ious, maximize=True)).tolist())
        return [[best[index]] if ious[index, best.get(index, 0)] else [] for index in range(len(ious))]


def summarise(masks: Masks, object_id: int, counts: np.ndarray, *, pool: bool) -> tuple[float, float]:
    """IoU and accuracy from (3, views) counts of the shared, the drawn and the true pixels."""
    covered = masks.covers(object_id)
    shared, drawn, true = counts = counts[:, covered]
    pixels = np.array([camera.width * camera.height for camera in masks.cameras])[covered]
    iou = _iou(*counts.sum(axis=1)) if pool else _iou(shared, drawn, true).mean()
    return float(iou), float(np.mean(1 - (drawn + true - 2 * shared) / pixels))


def _iou(shared: np.ndarray, drawn: np.ndarray, true: np.ndarray) -> np.ndarray:
    """An empty union scores 0."""
    return shared / np.maximum(drawn + true - shared, 1)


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
