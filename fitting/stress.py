"""The default method on scenes that are harder than they need be: python -m fitting.stress SCENE"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tyro

from intrinsic_gs_ns import Scene, read_scene
from intrinsic_gs_ns.scene import Camera
from intrinsic_gs_ns.scene.framing import robust_bounds
from intrinsic_gs_ns.scene.rotations import upright_axes

from .report import mask_segments, segment_with, weights_for
from .truth import read_labelled


def spoilt_cameras(scene: Scene) -> dict[str, tuple[Camera, ...]]:
    centre, radius = robust_bounds(scene.gaussians)
    shift, turn, far = np.eye(4), np.eye(4), np.eye(4)
    shift[:3, 3] = 2 * radius
    turn[:3, :3] = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    turn[:3, 3] = centre - turn[:3, :3] @ centre
    far[:3, 3] = 200 * radius
    return {"good": scene.cameras, "none": (), "four": scene.cameras[:4]} | {
        name: tuple(
            replace(camera, world_to_camera=camera.world_to_camera @ change) for camera in scene.cameras
        )
        for name, change in {"shifted": shift, "turned": turn, "far off": far}.items()
    }


def main(scenes: list[Path], /, copies: int = 12, seeds: int = 3, weights: Path | None = None) -> None:
    """Print the mean IoU of scenes with masks under bad cameras, and of others as copies side by side.

    Args:
        scenes: Folders of labelled scenes.
        copies: How many to lay out, in rows of four.
        seeds: How many to average over, for the cameras.
        weights: As for fitting.report.
    """
    by_cameras: dict[str, list[float]] = {}
    for folder in scenes:
        fitted = weights_for(folder, weights)
        if (folder / "model").is_dir():
            scene = read_scene(folder / "model", data=folder / "data")
            for name, cameras in spoilt_cameras(scene).items():
                results = [
                    segment_with(replace(scene, cameras=cameras), seed, fitted) for seed in range(seeds)
                ]
                ious = [mask_segments(replace(result, scene=scene), folder)[0].mean() for result in results]
                by_cameras.setdefault(name, []).append(np.mean(ious))
            continue
        labelled = read_labelled(folder)
        one = labelled.scene.gaussians
        places = (
            np.array([divmod(number, 4) for number in range(copies)]) @ upright_axes(labelled.scene.up)[:2]
        )
        tiled = one.take(np.tile(np.arange(len(one)), copies))
        tiled.means[:] += 3 * robust_bounds(one)[1] * places.repeat(len(one), axis=0)
        alone, together = (segment_with(Scene(gaussians), 0, fitted).labels for gaussians in (one, tiled))
        ious = [labelled.best_segments(labels)[0].mean() for labels in [alone, *together.reshape(copies, -1)]]
        print(f"{folder.name}: {ious[0]:.3f} alone, {np.mean(ious[1:]):.3f} as {copies} copies")
    for name, ious in by_cameras.items():
        print(f"Cameras {name}: {np.mean(ious):.3f}", np.round(ious, 2))


if __name__ == "__main__":
    tyro.cli(main)
