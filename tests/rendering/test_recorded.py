"""The CPU back end against what gsplat's CUDA kernels drew, as `record_gsplat.py` saved it."""

from pathlib import Path

import numpy as np
import pytest

from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.scene import Camera, Gaussians, RasterRules


@pytest.mark.parametrize("mode", ["classic", "antialiased"])
def test_the_cpu_draws_what_gsplat_drew_on_a_gpu(mode):
    recorded = dict(np.load(Path(__file__).with_name("gsplat-1.5.3.npz")))
    gaussians = Gaussians(
        **{name: recorded[name] for name in recorded.keys() & Gaussians.__dataclass_fields__}
    )
    (fx, _, cx), (_, fy, cy), _ = recorded["K"]
    height, width = recorded[f"{mode}_depth"].shape
    camera = Camera(recorded["viewmat"], fx, fy, cx, cy, width, height)
    frame = open_frame(gaussians, camera, RasterRules(antialiased=mode == "antialiased"), "cpu")
    np.testing.assert_allclose(frame.rgba(), recorded[f"{mode}_rgba"], atol=0.005)
    np.testing.assert_allclose(frame.depth(normalised=False), recorded[f"{mode}_depth"], atol=0.02)
    np.testing.assert_allclose(frame.weights(), recorded[f"{mode}_weights"], rtol=0.005, atol=0.02)
    leads = frame.trace().row_images[0]
    assert np.mean((leads == recorded[f"{mode}_leads"])[leads >= 0]) > 0.99
