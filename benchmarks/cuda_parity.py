"""Check that gsplat on a GPU draws what the CPU draws, and time both."""

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tyro

from intrinsic_gs_ns import DEMO, InputError, Result, Scene, segment
from intrinsic_gs_ns.rendering import open_frame, resolve_device
from intrinsic_gs_ns.rendering.device import DRAWINGS, difference
from intrinsic_gs_ns.result.showcase import showcase_cameras
from intrinsic_gs_ns.scene import Camera
from intrinsic_gs_ns.threads import thread_count

DEVICES = ("cpu", "cuda")
POSE_TOLERANCE = 1e-3


def timed(job: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    """The first call loads kernels and uploads the scene. Results come back as arrays, so none is pending."""
    job()
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def compare(result: Result, views: int, width: int) -> bool:
    """Print a row for each thing that both back ends compute. Returns whether all agree."""
    scene = result.scene
    posed = scene.at()
    cameras = [
        camera.resized(width, round(width * camera.height / camera.width))
        for camera in showcase_cameras(result, views)
    ]

    def draw(name: str, camera: Camera, device: str) -> np.ndarray:
        return DRAWINGS[name].draw(open_frame(posed, camera, scene.rules, device), result.labels)

    jobs: dict[str, tuple[list[Callable[[str], np.ndarray]], float]] = {
        name: ([partial(draw, name, camera) for camera in cameras], drawing.tolerance)
        for name, drawing in DRAWINGS.items()
    }
    if scene.motion is not None:
        jobs["posing"] = [lambda device: scene.at(0.3, device=device).means], POSE_TOLERANCE
    print("| What | Worst difference | Allowed | Agrees | CPU ms | CUDA ms |\n|---|---:|---:|---|---:|---:|")
    verdicts = []
    for name, (cases, tolerance) in jobs.items():
        runs = [[timed(partial(case, device)) for device in DEVICES] for case in cases]
        worst = np.max([difference(np.nan_to_num(cpu), np.nan_to_num(cuda)) for (cpu, _), (cuda, _) in runs])
        cpu_ms, cuda_ms = 1000 * np.median([[seconds for _, seconds in run] for run in runs], axis=0)
        verdicts.append(worst <= tolerance)
        verdict = "yes" if verdicts[-1] else "NO"
        print(
            f"| {name} | {worst:.5f} | {tolerance} | {verdict} | {cpu_ms:.1f} | {cuda_ms:.1f} |", flush=True
        )
    return all(verdicts)


def time_segmenting(scene: Scene, repeats: int) -> None:
    """Print the median seconds of each stage. The first run, which loads kernels, does not count."""
    runs = [[segment(scene, device=device).origin.seconds for device in DEVICES] for _ in range(repeats + 1)]
    print(f"\n| Stage, with {thread_count()} threads | CPU s | CUDA s |\n|---|---:|---:|")
    for stage in [*runs[0][0], "all"]:
        seconds = [[times.get(stage, sum(times.values())) for times in run] for run in runs[1:]]
        print("| {} | {:.2f} | {:.2f} |".format(stage, *np.median(seconds, axis=0)), flush=True)


def main(scene: Path = DEMO, /, views: int = 4, width: int = 800, repeats: int = 3) -> None:
    """Compare the back ends, and exit with 1 if they differ. gsplat's first use compiles for minutes.

    Args:
        scene: Anything that the command segments. The default is the demo.
        views: How many views to draw.
        width: Their width in pixels.
        repeats: How many times to segment the scene on each device.
    """
    resolve_device("cuda")
    import torch

    result = segment(scene, device="cpu")
    print(
        f"{result}; {torch.cuda.get_device_name()}, torch {torch.__version__}, gsplat {version('gsplat')}\n"
    )
    agrees = compare(result, views, width)
    time_segmenting(result.scene, repeats)
    sys.exit(0 if agrees else 1)


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
