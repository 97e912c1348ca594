"""Choosing where to render."""

import sys
from importlib.util import find_spec
from pathlib import Path

from ..errors import InputError


def resolve_device(device: str) -> str:
    """Turn "auto", "cpu" or "cuda" into "cpu" or "cuda".

    gsplat compiles its kernels at first use, which takes minutes, so "auto" picks CUDA only where they are
    already built. It finds that out without importing torch, which alone costs more than a small job.
    """
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"the device must be auto, cpu or cuda, not {device!r}")
    if device == "cpu" or (device == "auto" and not _gsplat_is_built()):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise InputError("the device is cuda, but torch sees no CUDA GPU; use cpu or auto")
    return "cpu"


def _gsplat_is_built() -> bool:
    """Whether this process has loaded gsplat's kernels, or its package ships them."""
    if getattr(sys.modules.get("gsplat.cuda._backend"), "_C", None) is not None:
        return True
    spec = find_spec("gsplat")
    return bool(spec and spec.origin and any(Path(spec.origin).parent.glob("csrc.*")))
