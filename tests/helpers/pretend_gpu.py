"""The CUDA back end on a CPU, with the naive renderer in place of gsplat's kernels."""

import gsplat
import naive_renderer
import pytest
import torch

from intrinsic_gs_ns.rendering import gsplat_frame

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
CHANNELS_OF_GSPLAT_MAIN = {1, 2, 3, 4, 5, 6, 8, 9, 16, 17, 21, 23, 24, 32}


def rasterization(**arguments):
    assert arguments["colors"].shape[1] in CHANNELS_OF_GSPLAT_MAIN
    return naive_renderer.rasterization(**arguments)


def pretend_gpu(monkeypatch, rasterization=rasterization):
    monkeypatch.setattr(gsplat_frame, "DEVICE", "cpu")
    monkeypatch.setattr(gsplat, "rasterization", rasterization)
    monkeypatch.setattr(gsplat, "rasterize_to_indices_in_range", naive_renderer.rasterize_to_indices_in_range)
