"""Rendering, reading, exporting, evaluating and the API, each inside a running process."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from speed_scenes import resized
from speed_tools import Cost, megabytes, print_row, timed

import intrinsic_gs_ns as igs
from intrinsic_gs_ns.evaluation import evaluate_labels
from intrinsic_gs_ns.graph import spatial_order
from intrinsic_gs_ns.methods.up import estimate_up
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.rendering.viewpoints import virtual_cameras
from intrinsic_gs_ns.scene import Camera, Gaussians

WIDTH, HEIGHT = 1352, 1014
VIEWS = 4


def cameras_for(gaussians: Gaussians) -> list[Camera]:
    cameras = virtual_cameras(gaussians, estimate_up(gaussians), VIEWS)
    return [camera.resized(WIDTH, HEIGHT) for camera in cameras]


def id_maps(path: Path, size: int, repeats: int) -> None:
    """Each figure is for one view, with its projection and sorting, averaged over a few views."""
    gaussians = resized(igs.read_scene(path).gaussians, size)
    frames = [partial(open_frame, gaussians, camera) for camera in cameras_for(gaussians)]
    ranks = np.argsort(spatial_order(gaussians.means))

    def per_view(draw: Callable[[partial], Any], repeats: int) -> Cost:
        cost = timed(lambda: [draw(frame) for frame in frames], repeats)[1]
        return cost._replace(wall=cost.wall / len(frames), cpu=cost.cpu / len(frames))

    def by_cluster(frame: partial) -> None:
        for label in range(50):
            frame().blend(np.repeat(np.float32(ranks * 50 // size == label)[:, None], 3, axis=1))

    colour, passes = per_view(lambda frame: frame().colour(), repeats), per_view(by_cluster, 1)
    print_row("colour", colour)
    print_row("one render for each of 50 clusters", passes)
    for label_count in (50, 5000):
        labels = (1 + ranks * label_count // size).astype(np.int32)
        cost = per_view(lambda frame, labels=labels: frame().label_map(labels), repeats)
        remark = (
            f"{cost.wall / colour.wall:.2f}x colour; {passes.wall / cost.wall:.0f}x faster than 50 renders"
        )
        print_row(f"ID map, {label_count:,} labels", cost, remark)


def readers(paths: list[Path], repeats: int) -> None:
    for path in paths:
        scene, cost = timed(partial(igs.read_scene, path), repeats)
        print_row(f"read {path.name}", cost, f"{len(scene.gaussians):,} Gaussians, {megabytes(path)}")


def features(path: Path | None, preset: str, folder: Path, repeats: int) -> None:
    """Everything that follows a segmentation, on a scene or the demo."""
    numbers = count()

    def measure(name: str, function: Callable[[Path], Any]) -> Any:
        """`function` gets a new path to write to."""
        output, cost = timed(lambda: function(folder / str(next(numbers))), repeats)
        print_row(name, cost)
        return output

    folder.mkdir()
    scene = igs.read_scene(path or igs.DEMO)
    result = measure("segment(scene)", lambda _: igs.segment(scene, preset=preset, device="cpu"))
    splats = measure("to_splats", lambda _: igs.to_splats(result))
    measure("segment(splats)", lambda _: igs.segment(splats, preset=preset, device="cpu"))
    measure("another granularity", lambda _: result.at(-1).labels)
    measure("save", result.save)
    result.save(folder / "result")
    measure("load_result", lambda _: igs.load_result(folder / "result").labels)

    exported = []
    for suffix in (".ply", ".spz", ".splat"):
        exported += measure(
            f"export {suffix}", lambda new, s=suffix: igs.export_objects(result, new.with_suffix(s))
        )
    measure("export a file for each object", lambda new: igs.export_objects(result, new, separate=True))
    measure(
        "export upright",
        lambda new: igs.export_objects(result, new.with_suffix(".ply"), coordinates="upright"),
    )
    if scene.motion is not None:
        measure("export 10 frames", lambda new: igs.export_objects(result, new, frames=10))
    readers([path or igs.DEMO, *exported], repeats)

    images, cost = timed(lambda: igs.render_views(result, folder / str(next(numbers)), device="cpu"), repeats)
    print_row("render", cost, f"{len(images)} images")
    evaluation(scene, result.labels, folder / "masks", repeats)


def evaluation(scene: igs.Scene, labels: np.ndarray, masks: Path, repeats: int) -> None:
    """Any masks will do for timing, so the scene's ten largest objects serve as their own."""
    masks.mkdir()
    posed = scene.at()
    cameras = [replace(c, name=str(n), splits=("test",)) for n, c in enumerate(cameras_for(posed))]
    largest = np.where(np.isin(labels, np.argsort(-np.bincount(labels))[:10]), labels, 0)
    for camera in cameras:
        image = open_frame(posed, camera).label_map(largest)
        cv2.imwrite(str(masks / f"{camera.name}.png"), image.astype(np.uint16))
    cost = timed(lambda: evaluate_labels(replace(scene, cameras=tuple(cameras)), labels, masks), repeats)[1]
    print_row("evaluate", cost, f"{len(cameras)} views of {WIDTH} x {HEIGHT}")
