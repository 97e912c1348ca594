"""The measures of one segmentation against one scene's masks."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from intrinsic_gs_ns import Result, Scene
from intrinsic_gs_ns.evaluation import Tally, read_masks
from intrinsic_gs_ns.evaluation.scores import silhouette
from intrinsic_gs_ns.rendering import Frame, open_frame
from intrinsic_gs_ns.rendering.sequence import open_frames

UNHIDDEN_SHARE = 0.95
"""Nothing hides an object in a view where this much of its silhouette shows."""


@dataclass(frozen=True)
class Measured:
    """One true object."""

    id: int
    name: str
    moving: bool
    iou: float
    margin: float | None
    """Of the segment that was scored."""
    best_node: float
    alone: float | None
    """None where something hides it in every view."""


class Truth:
    """A scene's masks, with all that does not depend on the segmentation worked out once."""

    def __init__(self, scene: Scene, data: Path) -> None:
        described = json.loads((data / "objects.json").read_bytes())
        self.real = not described["labels"].startswith("exact")
        self._moving = {entry["id"] for entry in described["objects"] if entry["moving"]}
        self._masks = read_masks(data, scene)
        self._frames = list(open_frames(scene, self._masks.cameras))
        self._views = list(zip(self._frames, (view.read() for view in self._masks.views), strict=True))
        ids = sorted({object_id for _, masks in self._views for object_id in masks})
        self._weights = sum(frame.weights() for frame in self._frames)
        self._inside = {
            i: sum(frame.weights(masks[i]) for frame, masks in self._views if i in masks) for i in ids
        }
        self._unhidden = self._find_unhidden()

    def measure(self, result: Result) -> list[Measured]:
        tally = Tally(result.labels, self._masks)
        for index, (frame, masks) in enumerate(self._views):
            tally.add(index, frame, masks)
        margins = {entry.id: entry.margin for entry in result.objects}
        return [
            Measured(
                score.id,
                score.name,
                score.id in self._moving,
                score.iou,
                margins[score.labels[0]] if score.labels else None,
                max(score.iou, self._best_node(result, score.id)),
                self._alone(np.flatnonzero(np.isin(result.labels, score.labels)), score.id),
            )
            for score in tally.scores()
        ]

    def _find_unhidden(self) -> dict[int, list[int]]:
        """Judged with Gaussians labelled from the masks, so that every method is scored in the same views."""
        labels = np.zeros(len(self._weights), np.int32)
        for object_id, inside in self._inside.items():
            labels[inside > self._weights / 2] = object_id
        unhidden: dict[int, list[int]] = {object_id: [] for object_id in self._inside}
        for index, (frame, masks) in enumerate(self._views):
            shown = frame.label_map(labels)
            for object_id in masks:
                whole = np.count_nonzero(_drawn_alone(frame, np.flatnonzero(labels == object_id)))
                if np.count_nonzero(shown == object_id) >= UNHIDDEN_SHARE * whole > 0:
                    unhidden[object_id].append(index)
        return unhidden

    def _alone(self, rows: np.ndarray, object_id: int) -> float | None:
        views = [self._views[index] for index in self._unhidden[object_id]]
        pairs = [(_drawn_alone(frame, rows), masks[object_id]) for frame, masks in views]
        return float(_pooled_iou(pairs)) if pairs else None

    def _best_node(self, result: Result, object_id: int) -> float:
        """A lower bound: blend weights rank all nodes, and the first three are rendered and scored."""
        tree, leaves = result.grouping.hierarchy, result.grouping.leaf_of_row + 1
        by_row = (self._inside[object_id], self._weights)
        by_leaf = np.stack(
            [np.bincount(leaves, values, tree.leaf_count + 1)[1:] for values in by_row], axis=1
        )
        shared, drawn = tree.totals(by_leaf).T
        ranked = np.argsort(-shared / (drawn + by_row[0].sum() - shared + 1e-9))
        members = np.zeros((tree.node_count, 3), np.float32)
        members[np.resize(ranked, 3), [0, 1, 2]] = 1
        for node in reversed(range(tree.leaf_count, tree.node_count)):
            members[tree.merges[node - tree.leaf_count]] += members[node]
        colours = np.vstack([np.zeros(3, np.float32), members[: tree.leaf_count]])[leaves]
        pairs = [
            (frame.blend(colours)[..., :3] > 0.5, np.atleast_3d(masks.get(object_id, False)))
            for frame, masks in self._views
        ]
        return float(_pooled_iou(pairs).max())


def margin_auc(objects: list[Measured]) -> float | None:
    """The chance that an object with an IoU under 0.5 has a lower margin than one without."""
    failed = np.array([o.margin for o in objects if o.margin is not None and o.iou < 0.5])
    passed = np.array([o.margin for o in objects if o.margin is not None and o.iou >= 0.5])
    return float(np.mean(1 + np.sign(passed[:, None] - failed)) / 2) if len(failed) and len(passed) else None


def _drawn_alone(frame: Frame, rows: np.ndarray) -> np.ndarray:
    return silhouette(open_frame(frame.gaussians.take(rows), frame.camera, frame.rules))


def _pooled_iou(pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    shared = sum((drawn & true).sum(axis=(0, 1)) for drawn, true in pairs)
    return shared / np.maximum(sum((drawn | true).sum(axis=(0, 1)) for drawn, true in pairs), 1)
