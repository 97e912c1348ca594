"""Scenes with a true label for each Gaussian, read from folders."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from intrinsic_gs_ns import Scene, read_scene
from intrinsic_gs_ns.evaluation import read_masks
from intrinsic_gs_ns.rendering.sequence import open_frames

OBJECT, BACKGROUND, FLOATER, UNKNOWN, GUESSED, IGNORED = range(6)
"""The first three are `KINDS`. What is unknown is none of the labelled objects, but may be another.
What is guessed is unknown, and probably background."""
RIGHT = 0.75
"""The IoU from which an object is right."""


@dataclass(frozen=True, eq=False)
class Labelled:
    name: str
    capture: str
    """Scenes of one capture are left out of a fit together. Generated scenes have none."""
    scene: Scene
    labels: np.ndarray
    """(N,)"""
    kinds: np.ndarray
    """Of each label."""
    weights: np.ndarray | None
    """(N,) how much each row showed in the views that were labelled. None where all labels are exact."""
    names: dict[int, str] = field(default_factory=dict)
    """Of the objects, by label."""
    setting: str = ""
    """Such as "indoor" or "subject"."""

    @property
    def scored_weights(self) -> np.ndarray:
        """(N,) with none on ignored rows."""
        return self.weights * (self.kinds[self.labels] != IGNORED)

    def overlaps(self, segments: np.ndarray) -> np.ndarray:
        """(labels, segments): the weight that each true label shares with each of the (N,) segments."""
        count = segments.max() + 1
        cells = self.labels.astype(int) * count + segments
        return np.bincount(cells, self.weights, len(self.kinds) * count).reshape(-1, count)

    def best_segments(self, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each true object, its IoU by blend weight with its one best segment, and that segment."""
        shared = self.overlaps(segments) * (self.kinds != IGNORED)[:, None]
        ious = shared / (shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared + 1e-9)
        ious[:, 0] = 0
        return ious[self.kinds == OBJECT].max(axis=1), ious[self.kinds == OBJECT].argmax(axis=1)

    def right_segments(self, segments: np.ndarray) -> dict[int, int]:
        """The segment of each true object that is right."""
        found = zip(np.flatnonzero(self.kinds == OBJECT), *self.best_segments(segments), strict=True)
        return {int(label): int(segment) for label, iou, segment in found if iou >= RIGHT}


def scene_folders(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if (path / "truth.npz").exists() or (path / "model").is_dir()
    )


def capture_of(folder: Path) -> str:
    """Scenes with labels by row may name their source. Any other is a capture of its own."""
    described = {} if (folder / "model").is_dir() else json.loads((folder / "objects.json").read_bytes())
    return described.get("source", folder.name).split(",")[0]


def read_labelled(folder: Path) -> Labelled:
    """From `scene.*`, `truth.npz` and `objects.json`, or from `model` and a `data` folder with masks."""
    return _from_masks(folder) if (folder / "model").is_dir() else _from_rows(folder)


def varied(labelled: Labelled, seed: int) -> Labelled:
    """The surroundings of one object, or the whole scene with fewer and larger Gaussians."""
    random, gaussians = np.random.default_rng(seed), labelled.scene.gaussians
    if seed % 3:
        labels = np.flatnonzero(labelled.kinds == OBJECT)
        points = gaussians.means[labelled.labels == random.choice(labels[np.isin(labels, labelled.labels)])]
        middle = np.median(points, axis=0)
        reach = np.quantile(np.linalg.norm(points - middle, axis=1), 0.95) * random.uniform(1.3, 4)
        rows = np.flatnonzero(np.linalg.norm(gaussians.means - middle, axis=1) < reach)
    else:
        rows = np.arange(len(gaussians))
    share = min(1, random.uniform(80_000, 300_000) / len(rows), 1 if seed % 3 else 0.5)
    rows = rows[random.random(len(rows)) < share]
    fewer = gaussians.take(rows)
    grows = np.arange(3) != fewer.log_scales.argmin(axis=1)[:, None]
    fewer = replace(fewer, log_scales=fewer.log_scales - 0.33 * np.log(share) * grows)
    scene = Scene(fewer, rules=labelled.scene.rules, up=labelled.scene.up)
    weights = None if labelled.weights is None else labelled.weights[rows]
    return replace(labelled, scene=scene, labels=labelled.labels[rows], weights=weights)


def _from_rows(folder: Path) -> Labelled:
    described, truth = json.loads((folder / "objects.json").read_bytes()), np.load(folder / "truth.npz")
    names = {thing["id"]: thing.get("name", "") for thing in described["objects"]}
    kinds = np.full(256, IGNORED)
    kinds[0], kinds[list(names)] = UNKNOWN, OBJECT
    scene = replace(read_scene(next(folder.glob("scene.*"))), up=np.array(described["up"], float))
    weights, setting = truth["weights"].astype(np.float64), described.get("kind", "")
    return Labelled(folder.name, capture_of(folder), scene, truth["labels"], kinds, weights, names, setting)


def _from_masks(folder: Path) -> Labelled:
    """A Gaussian belongs to the object whose masks hold most of its blend weight."""
    scene = read_scene(folder / "model", data=folder / "data")
    masks = read_masks(folder / "data", scene)
    weights, inside = np.zeros(len(scene.gaussians)), {}
    for frame, view in zip(open_frames(scene, masks.cameras), masks.views, strict=True):
        weights += frame.weights()
        for label, mask in view.read().items():
            inside[label] = inside.get(label, 0) + frame.weights(mask)
    shares = np.array([weights - sum(inside.values()), *inside.values()])
    is_exact = json.loads((folder / "data" / "objects.json").read_bytes())["labels"].startswith("exact")
    kinds = np.array([BACKGROUND if is_exact else UNKNOWN, *[OBJECT] * len(inside), IGNORED])
    labels = np.where(weights > 0.01, shares.argmax(axis=0), len(kinds) - 1)
    return Labelled(folder.name, capture_of(folder), scene, labels, kinds, weights)
