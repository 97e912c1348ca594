"""The subject's IoU, how many objects stand in MuJoCo, and what the pictures cost.

    python -m benchmarks.assets demo REAL/bonsai REAL/showroom_living ...

A scene is `demo`, or a folder with `scene.sog`, `truth.npz` (a label and a weight for each row) and
`objects.json`. Scenes of the kind "subject" are scored for `--only subject`, and the others are simulated.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np
import tyro

import intrinsic_gs_ns as igs
from fitting.truth import RIGHT, read_labelled
from intrinsic_gs_ns.export.subject import subject_rows
from intrinsic_gs_ns.result.images import write_png
from intrinsic_gs_ns.result.overview import pictures

SECONDS, DEGREES = 2, 10


def main(scenes: tyro.conf.Positional[list[Path]], results: Path | None = None, timed: bool = False) -> None:
    """
    Args:
        scenes: `demo`, or folders.
        results: A folder of result folders, named as the scenes, to use in place of segmenting them.
        timed: Time the pictures against the whole command, in place of the scores.
    """
    for scene in scenes:
        source = igs.DEMO if scene.name == "demo" else scene / "scene.sog"
        result = igs.load_result(results / scene.name) if results else igs.segment(source)
        if timed:
            print(scene.name, picture_share(source, result))
            continue
        if scene.name == "demo":
            right = [score.labels[0] for score in igs.evaluate(result).objects if score.iou >= RIGHT]
            print(scene.name, simulate(result, right))
            continue
        labelled = read_labelled(scene)
        if labelled.setting == "subject":
            found, true, weights = subject_rows(result), labelled.labels > 0, labelled.scored_weights
            print(scene.name, f"subject IoU {weights[found & true].sum() / weights[found | true].sum():.3f}")
        else:
            print(scene.name, simulate(result, list(labelled.right_segments(result.labels).values())))


def picture_share(source: Path, result: igs.Result) -> str:
    """The faster of two runs each, so that nothing is compiled. Both write their files."""

    def command(folder: Path) -> None:
        words = [sys.executable, "-m", "intrinsic_gs_ns", source, "--output-dir", folder]
        subprocess.run(words, check=True, capture_output=True)

    def draw(folder: Path) -> None:
        for name, image in pictures(result).items():
            write_png(folder / name, image)

    def seconds(job: Callable[[Path], None]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            job(Path(folder))
            return time.perf_counter() - start

    whole, drawing = (min(seconds(job) for _ in range(2)) for job in (command, draw))
    return f"the pictures take {drawing:.2f} s of {whole:.2f} s, or {drawing / whole:.0%}"


def simulate(result: igs.Result, right: list[int]) -> str:
    """Every object is in the scene, and the right ones are scored."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        path = igs.export_objects(result, folder, format="mjcf")[0]
        seconds = time.process_time() - start
        model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, round(SECONDS / model.opt.timestep))
    ids = np.array([int(model.body(body).name.partition("-")[0]) for body in range(1, model.nbody)])
    stands = data.xmat[1:, 8] > np.cos(np.radians(DEGREES))
    is_right, is_held = np.isin(ids, right), np.isin(np.arange(1, model.nbody), model.eq_obj2id)
    moved = np.linalg.norm(data.xpos - model.body_pos, axis=1)[1:]
    return (
        f"{(stands & is_right).sum()} of {is_right.sum()} right objects stand, "
        f"{(is_held & is_right).sum()} welded, and move {moved[is_right].max(initial=0):.3f} at most; "
        f"{stands.sum()} of all {len(ids)} stand, {is_held.sum()} welded; "
        f"{seconds / len(ids):.2f} CPU s an object"
    )


if __name__ == "__main__":
    tyro.cli(main)
