"""Print the accuracy table for a folder of scenes.

Each scene is a folder with `model/` and `data/`, and `data/` has `instances/` and `objects.json`.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import tyro
from accuracy_measures import Measured, Truth, margin_auc

from intrinsic_gs_ns import InputError, Scene, read_scene, segment
from intrinsic_gs_ns.methods.registry import Settings, resolve_preset
from intrinsic_gs_ns.scene import Gaussians
from intrinsic_gs_ns.scene.rotations import quats_to_matrices, unit
from intrinsic_gs_ns.scene.transform import transform

Input = Literal["full", "no-photos", "bare", "transformed"]


@dataclass(frozen=True)
class Run:
    scene: str
    input: Input
    seed: int
    real: bool
    dynamic: bool
    segments: int
    cpu_seconds: float
    objects: list[Measured]


@dataclass(frozen=True)
class MovedMotion:
    scene: Scene
    similarity: np.ndarray

    def pose(self, canonical: Gaussians, rows: np.ndarray, time: float, device: str) -> Gaussians:
        posed = transform(self.scene.at(time, rows, device=device), self.similarity)
        return replace(posed, quats_wxyz=unit(posed.quats_wxyz))


def transformed(scene: Scene, seed: int) -> Scene:
    """The scene turned at random, scaled by 0.1 to 10, and shifted by some times its size."""
    random = np.random.default_rng(seed)
    scale = 10 ** random.uniform(-1, 1)
    similarity = np.eye(4)
    similarity[:3, :3] = scale * quats_to_matrices(unit(random.normal(size=(1, 4))))[0]
    similarity[:3, 3] = scale * 3 * random.normal(size=3) * scene.gaussians.means.std()
    rescale, inverse = np.diag([scale, scale, scale, 1]), np.linalg.inv(similarity)
    return replace(
        scene,
        gaussians=transform(scene.gaussians, similarity),
        cameras=tuple(
            replace(c, world_to_camera=rescale @ c.world_to_camera @ inverse) for c in scene.cameras
        ),
        motion=scene.motion and MovedMotion(scene, similarity),
        records=None,
        source=None,
    )


def prepared(scene: Scene, kind: Input, seed: int) -> Scene:
    """What the method is given. Scoring always uses the scene as it was."""
    if kind == "transformed":
        return transformed(scene, seed)
    if kind == "no-photos":
        return replace(scene, cameras=tuple(replace(camera, photo=None) for camera in scene.cameras))
    return replace(scene, cameras=() if kind == "bare" else scene.cameras)


def with_overrides(preset: str, overrides: Iterable[str]) -> Settings:
    """A preset's settings, changed by words such as `resolution=0.3` and `merge=false`."""
    settings = resolve_preset(preset)[1]
    flags = []
    for override in overrides:
        name, _, value = override.partition("=")
        flags += [f"--{name}", value.capitalize() if value in ("true", "false") else value]
    return tyro.cli(tyro.conf.FlagConversionOff[type(settings)], args=flags)


def run_scene(
    folder: Path, settings: Settings, inputs: Iterable[Input], seeds: int, granularity: float
) -> list[Run]:
    scene = read_scene(folder / "model", data=folder / "data")
    truth, dynamic, runs = Truth(scene, folder / "data"), scene.motion is not None, []
    for kind in inputs:
        if kind == "bare" and dynamic:  # a bare PLY has no motion
            continue
        for seed in range(seeds):
            given, start = prepared(scene, kind, seed), time.process_time()
            result = segment(given, preset=settings, seed=seed, granularity=granularity, device="cpu")
            seconds, objects = time.process_time() - start, truth.measure(result)
            runs.append(
                Run(folder.name, kind, seed, truth.real, dynamic, len(result.objects), seconds, objects)
            )
            print(f"{folder.name} {kind} seed {seed}: {mean(o.iou for o in objects):.3f}", file=sys.stderr)
    return runs


def mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return float(np.mean(present)) if present else None


COLUMNS: dict[str, tuple[str, Callable[[Run], float | None]]] = {
    "mIoU": (".3f", lambda run: mean(o.iou for o in run.objects)),
    "Moving": (".3f", lambda run: mean(o.iou for o in run.objects if o.moving)),
    "Best node": (".3f", lambda run: mean(o.best_node for o in run.objects)),
    "Alone": (".3f", lambda run: mean(o.alone for o in run.objects)),
    "Segments": (".0f", lambda run: run.segments),
    "CPU s": (".1f", lambda run: run.cpu_seconds),
}


def print_row(name: str, runs: list[Run]) -> None:
    """Means over objects and then over runs. The spread is the range of the seeds' mIoU."""
    if not runs:
        return
    cells = [(mean(map(measure, runs)), style) for style, measure in COLUMNS.values()]
    by_seed = [mean(COLUMNS["mIoU"][1](r) for r in runs if r.seed == seed) for seed in {r.seed for r in runs}]
    cells.append((np.ptp(by_seed) if len(by_seed) > 1 else None, ".3f"))
    print_cells(name, ["" if value is None else format(value, style) for value, style in cells])


def print_cells(name: str, cells: Iterable[str]) -> None:
    print(f"| {name:<20} | {' | '.join(f'{cell:>9}' for cell in cells)} |")


def print_table(kind: str, runs: list[Run]) -> None:
    print()
    print_cells(f"Input: {kind}", [*COLUMNS, "Spread"])
    print_cells("---", ["---:"] * (len(COLUMNS) + 1))
    for name in dict.fromkeys(run.scene for run in runs):
        print_row(name, [run for run in runs if run.scene == name])
    print_row("**mean**", runs)
    print_row("real photos", [run for run in runs if run.real])
    print_row("ray-traced", [run for run in runs if not run.real])
    print_row("ray-traced 4D", [run for run in runs if run.dynamic and not run.real])
    if (auc := margin_auc([o for run in runs for o in run.objects])) is not None:
        print(f"\nAUC of the margin for an IoU under 0.5: {auc:.3f}")


def main(
    folder: Path,
    /,
    preset: str = "default",
    seeds: int = 3,
    set: tuple[str, ...] = (),
    inputs: tuple[Input, ...] = ("full",),
    scenes: tuple[str, ...] = (),
    granularity: float = 0.0,
    details: Path | None = None,
) -> None:
    """Segment every scene and score it: single-segment IoU, pooled over the test views.

    Args:
        folder: Holds one folder a scene.
        preset: default or paper.
        seeds: How many seeds to average over.
        set: Settings to change, such as `resolution=0.3 merge=false`.
        inputs: What the method sees: everything, no photographs, no cameras (static scenes only), or the
            scene under a random similarity.
        scenes: Only these, by name.
        granularity: Where to cut the hierarchy.
        details: Also write every object's figures to this new JSON file.
    """
    settings = with_overrides(preset, set)
    names = scenes or sorted(path.name for path in folder.iterdir() if (path / "model").is_dir())
    if not names:
        raise InputError(f"{folder} holds no scene with a model folder")
    if details and details.exists():
        raise InputError(f"{details} exists already")
    runs = [run for name in names for run in run_scene(folder / name, settings, inputs, seeds, granularity)]
    print(f"Preset {' '.join([preset, *set])}; seeds: {seeds}; single-segment IoU, pooled over test views.")
    for kind in inputs:
        print_table(kind, [run for run in runs if run.input == kind])
    if details:
        details.write_text(json.dumps([asdict(run) for run in runs], indent=1), encoding="utf-8")


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
