"""A report on one labelling, under a named rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np

from ..errors import InputError
from ..files.paths import absolute
from ..options import Rule, check_choice
from ..rendering.frame import Frame
from ..rendering.sequence import open_frames
from ..scene import Scene
from .masks import Masks, read_masks
from .tally import ObjectScore, Tally, summarise

_UNUSED_LABELS = 1 << 16
RULES = {
    "pooled": "all Gaussians drawn, a pixel on above half of its blend weight, pixels pooled over views",
    "per-frame": "all Gaussians drawn, a pixel on above half of its blend weight, IoU averaged over views",
    "alone": "only the chosen Gaussians drawn, a pixel on from alpha 0.5, IoU averaged over views",
}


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
    masks = masks if isinstance(masks, Masks) else read_masks(absolute(masks), scene)
    tally = Tally(labels if rows is None else labels[rows], masks)
    for index, frame in enumerate(open_frames(scene, masks.cameras, rows=rows, device=device)):
        tally.add(index, frame, masks.views[index].read())
    scores = tally.scores(pool=rule == "pooled", chosen=chosen)
    if rule == "alone":
        scores = [_rescore_alone(scene, labels, masks, score, device) for score in scores]
    selection = "segments chosen by the user" if chosen else "each object takes its best single segment"
    selection += ", one to one" if masks.one_to_one else ""
    return Report(f"{rule}: {RULES[rule]}; {selection}", len(masks.views), tuple(scores))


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
    iou, accuracy = summarise(masks, score.id, np.transpose(counts), pool=False)
    return replace(score, iou=iou, accuracy=accuracy)


def silhouette(frame: Frame) -> np.ndarray:
    """(H, W) bool: where the frame's Gaussians reach an alpha of a half."""
    return frame.blend(np.zeros((len(frame.gaussians), 3), np.float32))[..., 3] >= 0.5
