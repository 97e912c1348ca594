"""Choosing where to render. CUDA is trusted only once it has drawn what the CPU draws."""

import os
import sys
import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, needing_extra, printable
from ..scene import GSPLAT_RULES, Camera, Gaussians
from .frame import Frame


def resolve_device(device: str) -> str:
    """Turn "auto", "cpu" or "cuda" into "cpu" or "cuda". Where "auto" distrusts a GPU, a warning says why.

    gsplat compiles its kernels at first use, which takes minutes, so "auto" tries CUDA only where they are
    already built. It finds that out without importing torch, which alone costs more than a small job.
    """
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"the device must be auto, cpu or cuda, not {device!r}")
    if device == "cpu" or (device == "auto" and not _gsplat_is_built()):
        return "cpu"
    if device == "cuda":
        with needing_extra("gsplat", "the device cuda"):
            import torch

            if not torch.cuda.is_available():
                raise InputError("the device is cuda, but torch sees no CUDA GPU; use cpu or auto")
            import gsplat  # noqa: F401
    if (fault := _cuda_fault()) is None:
        return "cuda"
    if device == "cuda":
        raise InputError(f"the device is cuda, but {fault}; use cpu or auto")
    warnings.warn(f"Using the CPU, because {fault}.", stacklevel=2)
    return "cpu"


class Drawing(NamedTuple):
    """One thing that both back ends draw."""

    draw: Callable[[Frame, np.ndarray], np.ndarray]
    """Takes a frame and its (N,) labels."""
    tolerance: float
    """For `difference`. The back ends cut a Gaussian's faint rim at different places."""


DRAWINGS = {
    "colour": Drawing(lambda frame, _: frame.colour(), 0.02),
    "depth": Drawing(lambda frame, _: frame.depth(normalised=False), 0.02),
    "weights": Drawing(lambda frame, _: frame.weights(), 0.03),
    "labels": Drawing(lambda frame, labels: frame.label_map(labels), 0.02),
    "leading Gaussians": Drawing(lambda frame, _: frame.trace().row_images, 0.02),
    "surface depth": Drawing(lambda frame, _: frame.trace().inverse_depth, 0.02),
}


def difference(expected: np.ndarray, actual: np.ndarray) -> float:
    """The share of labels that differ, or for other values, the total error over their total size."""
    if expected.dtype.kind == "i":
        return float(np.mean(expected != actual))
    return float(np.abs(expected - actual).sum() / max(np.abs(expected).sum(), 1e-30))


@cache
def _cuda_fault() -> str | None:
    """Draw a tiny scene on both back ends, and say what went wrong, if anything did."""
    from .cpu_frame import CpuFrame

    gaussians, camera, labels = trial_scene()
    cpu = CpuFrame(gaussians, camera, GSPLAT_RULES)
    try:
        import torch

        if not torch.cuda.is_available():
            return "torch sees no CUDA GPU"
        from .gsplat_frame import GsplatFrame

        cuda = GsplatFrame(gaussians, camera, GSPLAT_RULES)
        drawn = {name: drawing.draw(cuda, labels) for name, drawing in DRAWINGS.items()}
    except Exception as error:  # drivers, compilers and gsplat's versions each fail in their own way
        if _loaded_kernels(default=True) is None:
            return "gsplat found no CUDA toolkit (nvcc) to load its kernels with"
        return f"gsplat failed on the GPU ({type(error).__name__}: {printable(error)[:200]})"
    for name, (draw, tolerance) in DRAWINGS.items():
        if not (gap := difference(draw(cpu, labels), drawn[name])) <= tolerance:
            return f"the GPU's {name} and the CPU's differ by {gap:.0%} in a trial scene"
    return None


def trial_scene() -> tuple[Gaussians, Camera, np.ndarray]:
    """A few Gaussians, a camera, and their labels."""
    random, count = np.random.default_rng(0), 200
    gaussians = Gaussians(
        means=random.uniform(-1, 1, (count, 3)).astype(np.float32),
        quats_wxyz=random.normal(size=(count, 4)),
        log_scales=random.uniform(-3, -1.5, (count, 3)),
        opacity_logits=random.normal(2, 1, count),
        sh_dc=random.normal(size=(count, 3)),
        sh_rest=random.normal(0, 0.2, (count, 3, 3)).astype(np.float32),
    )
    camera = Camera.looking_at(np.array([3.0, 1, 1]), np.zeros(3), np.eye(3)[2], fov=45, width=48, height=40)
    return gaussians, camera, np.arange(count) * 11 // count


def _loaded_kernels(default: object = None) -> object:
    return getattr(sys.modules.get("gsplat.cuda._backend"), "_C", default)


def _gsplat_is_built() -> bool:
    """Whether gsplat's kernels are loaded, shipped in its package, or in torch's cache of compiled code."""
    if _loaded_kernels() is not None:
        return True
    spec = find_spec("gsplat")
    if not (spec and spec.origin):
        return False
    package = Path(spec.origin).parent
    if any(package.glob("csrc.*")):
        return True
    # Environments share the cache, and gsplat would compile again over what another one built. Ninja's
    # recipe names the sources in its own spelling.
    sources = str(package).replace(" ", "$ ").replace(":", "$:").encode()
    return any(
        sources in recipe.read_bytes()
        and any(recipe.with_name(f"gsplat_cuda.{ending}").exists() for ending in ("so", "pyd"))
        for recipe in _cached_recipes()
    )


def _cached_recipes() -> list[Path]:
    """Where `torch.utils.cpp_extension` would have built gsplat."""
    if chosen := os.environ.get("TORCH_EXTENSIONS_DIR"):
        return list(Path(chosen).glob("gsplat_cuda/build.ninja"))
    if sys.platform == "win32":
        root = Path(os.environ.get("LOCALAPPDATA", ""), "torch_extensions/torch_extensions/Cache")
    else:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "torch_extensions")
    return list(root.glob("py*/gsplat_cuda/build.ninja"))
