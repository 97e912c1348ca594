"""Scores of the whole default method on labelled scenes: python -m fitting.report FOLDER"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tyro

from intrinsic_gs_ns import DefaultSettings, PaperSettings, Result, Scene, evaluate, read_scene, segment
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods import up
from intrinsic_gs_ns.methods.default.pipeline import group
from intrinsic_gs_ns.methods.default.scorer import Weights, load_weights
from intrinsic_gs_ns.methods.networks import Network
from intrinsic_gs_ns.threads import serial_blas

from .truth import RIGHT, read_labelled, scene_folders


class Fitted(NamedTuple):
    weights: Weights
    up_weights: Network


class Score(NamedTuple):
    iou: float
    right: float
    kept: float
    """The share of the true objects whose best segment is called an object."""
    objects: int
    """Segments that are called objects."""


def mask_segments(result: Result, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """The same by the pixels of masks, as `evaluate` scores them."""
    scored = evaluate(result, folder / "data", device="cpu").objects
    return np.array([s.iou for s in scored]), np.array([s.labels[0] if s.labels else 0 for s in scored])


def segment_with(scene: Scene, seed: int, fitted: Fitted) -> Result:
    with serial_blas():
        grouping = group(
            scene, DefaultSettings(), seed=seed, device="cpu", journal=Journal(), **fitted._asdict()
        )
    return Result(scene, grouping)


def score_scene(
    folder: Path, seeds: int, method: Fitted | PaperSettings, results: Path | None = None
) -> list[Score]:
    """The method is given only what a user has: not even the true up."""
    labelled = None if (folder / "model").is_dir() else read_labelled(folder)
    scene = (
        replace(labelled.scene, up=None) if labelled else read_scene(folder / "model", data=folder / "data")
    )
    scores = []
    for seed in range(seeds):
        is_paper = isinstance(method, PaperSettings)
        result = segment(scene, preset=method, seed=seed) if is_paper else segment_with(scene, seed, method)
        ious, segments = labelled.best_segments(result.labels) if labelled else mask_segments(result, folder)
        objects = [entry.id for entry in result.objects if entry.kind == "object"]
        scores.append(
            Score(ious.mean(), np.mean(ious >= RIGHT), np.isin(segments, objects).mean(), len(objects))
        )
        if results and not seed:
            result.save(results / folder.name)
    return scores


def print_scores(scores: dict[str, list[Score]]) -> None:
    """Means over objects, seeds and scenes. The range is that of a scene's IoU over its seeds."""
    rows = {
        name: [*np.mean(runs, axis=0), np.ptp([run.iou for run in runs])] for name, runs in scores.items()
    }
    rows["**mean**"] = np.mean(list(rows.values()), axis=0)
    print("| Scene | IoU | Right | Kept | Objects | Range |\n|---|---:|---:|---:|---:|---:|")
    for name, (iou, right, kept, objects, spread) in rows.items():
        print(f"| {name} | {iou:.3f} | {right:.0%} | {kept:.0%} | {objects:.0f} | {spread:.3f} |", flush=True)


def report(
    folder: Path,
    /,
    seeds: int = 3,
    weights: Path | None = None,
    results: Path | None = None,
    paper: float | None = None,
) -> None:
    """Segment every labelled scene of a folder, and print its scores.

    Args:
        folder: Holds labelled scenes, one to a folder.
        seeds: How many seeds to average over.
        weights: The folder `left-out` in a fit's cache. The default is the weights that ship, which flatter
            the scenes that they were fitted to.
        results: Save the first seed's result of each scene here, for the benchmarks that start from one.
        paper: Score the paper's method instead, at this resolution and without its boundary term.
    """
    settings = PaperSettings(resolution=paper, boundary=False) if paper else None
    print_scores(
        {
            path.name: score_scene(path, seeds, settings or weights_for(path, weights), results)
            for path in scene_folders(folder)
        }
    )


def weights_for(scene: Path, folder: Path | None) -> Fitted:
    if folder is None:
        return Fitted(load_weights(), up.load_weights())
    name = f"{scene.name}.npz"
    return Fitted(load_weights(folder / "default" / name), up.load_weights(folder / "up" / name))


if __name__ == "__main__":
    tyro.cli(report)
