"""Reading and writing a scene in each format, and our SOG beside splat-transform's.

python benchmarks/file_formats.py SCENE --splat-transform node_modules/.bin/splat-transform
"""

import io
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tyro
from speed_tools import Cost, print_heading, print_row, timed

from intrinsic_gs_ns import Scene, read_scene
from intrinsic_gs_ns.formats import WRITTEN, write_splat_file
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.scene import Camera, Gaussians
from intrinsic_gs_ns.scene.framing import robust_bounds

_TEXT_BLOCK = 10_000
_CONVERT = """
import pathlib, sys, numpy
from intrinsic_gs_ns.formats import read_splat_file, write_splat_file
scene = read_splat_file(pathlib.Path(sys.argv[1]))
write_splat_file(pathlib.Path(sys.argv[2]), scene, numpy.arange(len(scene.gaussians)))
"""


def dithered(gaussians: Gaussians) -> Gaussians:
    """With noise of about one step of a SOG, so that a scene that came from one is not stored exactly."""
    rng = np.random.default_rng(0)
    steps = {"quats_wxyz": 0.006, "log_scales": 0.05, "sh_dc": 0.02, "sh_rest": 0.02, "opacity_logits": 0.05}
    steps["means"] = gaussians.typical_size() / 10
    noisy = {
        name: getattr(gaussians, name) + step * (rng.random(getattr(gaussians, name).shape, "f4") - 0.5)
        for name, step in steps.items()
    }
    return replace(gaussians, **noisy)


def pictures(gaussians: Gaussians, centre: np.ndarray, radius: float) -> np.ndarray:
    """Eight views, from inside the scene and from around it."""
    directions = np.random.default_rng(0).normal(size=(8, 3))
    offsets = directions / np.linalg.norm(directions, axis=1, keepdims=True) * np.tile([0.4, 1.5], 4)[:, None]
    look = partial(Camera.looking_at, target=centre, up=np.array([0, -1.0, 0]), fov=60, width=640, height=480)
    frames = (open_frame(gaussians, look(centre + radius * offset)) for offset in offsets)
    return np.array([frame.colour((0, 0, 0)).clip(0, 1) for frame in frames])


def time_text(source: Path, count: int) -> None:
    """An ASCII PLY of SH degree 3, with the 18 digits that plyfile prints."""
    header = source.read_bytes()[:4096].partition(b"end_header\n")[0].decode().splitlines()
    names = [line.split()[-1] for line in header if line.startswith("property") and "f_rest" not in line]
    names += [f"f_rest_{index}" for index in range(45)]
    block = np.random.default_rng(0).normal(size=(_TEXT_BLOCK, len(names))).astype("f4")
    np.savetxt(text := io.BytesIO(), block, "%.18g")
    lines = ["ply", "format ascii 1.0", f"element vertex {count}", *(f"property float {n}" for n in names)]
    with (path := source.with_name("text.ply")).open("wb") as file:
        file.write("\n".join([*lines, "end_header\n"]).encode())
        file.writelines([text.getvalue()] * (count // _TEXT_BLOCK))
    print_row(
        f"read {count:,} rows of ASCII PLY", timed(partial(read_scene, path), 2)[1], f"{len(names)} columns"
    )


def run(*command: object) -> Cost:
    import resource

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, before = time.perf_counter(), cpu()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return Cost(time.perf_counter() - wall, cpu() - before)


def main(
    scene: tyro.conf.Positional[Path],
    rows: int = 1_000_000,
    formats: tuple[str, ...] = WRITTEN,
    splat_transform: Path | None = None,
    dither: bool = True,
    text_rows: int = 0,
) -> None:
    """Time each format, and compare its renders with the source's.

    Args:
        scene: Any static scene.
        rows: At most this many of its Gaussians are used.
        formats: Those to write and read.
        splat_transform: That program, to write a SOG with. With SH, it takes hours for a million Gaussians.
        dither: Add noise of about one step of a SOG. Leave it out for a scene that was never quantised.
        text_rows: Also time an ASCII PLY of so many rows, a multiple of 10,000.
    """
    gaussians = read_scene(scene).gaussians
    gaussians = gaussians.take(np.flatnonzero(gaussians.usable)[:rows])
    source = Scene(dithered(gaussians) if dither else gaussians)
    everything, bounds = np.arange(len(gaussians)), robust_bounds(gaussians)
    truth = pictures(source.gaussians, *bounds)

    def remark(path: Path) -> str:
        error = np.square(pictures(read_scene(path).gaussians, *bounds) - truth).mean()
        return f"{path.stat().st_size / 1e6:.3f} MB; " + (
            f"{-10 * np.log10(error):.2f} dB" if error else "exact"
        )

    print_heading(f"{len(gaussians):,} Gaussians with {3 * gaussians.sh_rest.shape[1]} higher SH values")
    with tempfile.TemporaryDirectory() as name:
        write_splat_file(ply := Path(name) / "source.ply", source, everything)
        for format in formats:
            path = ply.with_name(f"ours.{format}")
            print_row(
                f"write {format}", timed(partial(write_splat_file, path, source, everything))[1], remark(path)
            )
            print_row(f"read {format}", timed(partial(read_scene, path), 2)[1])
        if splat_transform:
            ours, theirs = ply.with_name("converted.sog"), ply.with_name("theirs.sog")
            print_row(
                "PLY to SOG: ours, from Python's start",
                run(sys.executable, "-c", _CONVERT, ply, ours),
                remark(ours),
            )
            print_row(
                "PLY to SOG: splat-transform", run(splat_transform, "-g", "cpu", ply, theirs), remark(theirs)
            )
        if text_rows:
            time_text(ply, text_rows)


if __name__ == "__main__":
    tyro.cli(main)
