import inspect
import json
from dataclasses import replace

import gsplat
import naive_renderer
import numpy as np
import pytest
import torch
from naive_renderer import naive_colours, naive_weights, random_view
from pretend_gpu import pretend_gpu

from intrinsic_gs_ns.readers import read_photo, read_scene
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.scene import GSPLAT_RULES, INRIA_RULES, RasterRules

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


@pytest.fixture(params=["cpu", "stand-in", pytest.param("cuda", marks=needs_gpu)])
def device(request, monkeypatch):
    if request.param == "stand-in":
        pretend_gpu(monkeypatch)
        return "cuda"
    return request.param


def assert_same_image(actual, expected, device):
    # A pixel on the 1/255 threshold may fall either way. gsplat also cuts splats at its own radius.
    worst, mean = (0.005, 1e-5) if device == "cpu" else (0.03, 1e-3)
    assert np.abs(actual - expected).max() < worst * max(1, expected.max())
    assert np.abs(actual - expected).mean() < mean * max(1, expected.max())


def test_the_stand_in_takes_only_arguments_that_gsplat_has():
    ours = inspect.signature(naive_renderer.rasterization).parameters
    assert set(ours) <= set(inspect.signature(gsplat.rasterization).parameters)


@pytest.mark.parametrize(
    ("rules", "rest", "sheared"),
    [
        (GSPLAT_RULES, 0, False),
        (GSPLAT_RULES, 24, False),
        (INRIA_RULES, 15, True),
        (RasterRules(antialiased=True), 3, False),
    ],
)
def test_colour_depth_and_weights_match_the_naive_renderer(device, rules, rest, sheared):
    gaussians, camera = random_view(rest, rest=rest, sheared=sheared)
    weights = naive_weights(gaussians, camera, rules)
    frame = open_frame(gaussians, camera, rules, device)
    colour = np.einsum("nhw,nc->hwc", weights, naive_colours(gaussians, camera))
    colour += (1 - weights.sum(0))[..., None] * [0.2, 0.4, 1]
    assert_same_image(frame.colour((0.2, 0.4, 1)), colour.clip(0, 1), device)
    depths = gaussians.means @ camera.world_to_camera[2, :3] + camera.world_to_camera[2, 3]
    assert_same_image(frame.depth(normalised=False), np.einsum("nhw,n->hw", weights, depths), device)
    mask = np.random.default_rng(0).random(weights.shape[1:]) < 0.3
    assert_same_image(frame.weights(), weights.sum((1, 2)), device)
    assert_same_image(frame.weights(mask), weights[:, mask].sum(1), device)


@pytest.mark.parametrize("label_count", [1, 4, 5000])
def test_a_pixel_takes_the_label_with_over_half_of_its_weight(device, label_count):
    gaussians, camera = random_view(5)
    labels = np.random.default_rng(1).integers(0, label_count + 1, len(gaussians))
    weights = naive_weights(gaussians, camera, GSPLAT_RULES)
    present = np.unique(labels)
    shares = np.stack([weights[labels == label].sum(0) for label in present])
    expected = np.where(shares.max(0) > 0.5, present[shares.argmax(0)], 0)
    clear = np.abs(shares.max(0) - 0.5) > 0.015
    assert expected[clear].any() and not expected[clear].all()
    assert np.array_equal(
        open_frame(gaussians, camera, device=device).label_map(labels)[clear], expected[clear]
    )


def test_unusable_rows_are_not_drawn_and_infinite_opacity_is_opaque(device):
    clean, camera = random_view(6)
    clean.opacity_logits[10:20] = 40
    broken = clean.take(np.arange(len(clean)))
    broken.means[0, 1], broken.log_scales[1, 0], broken.quats_wxyz[2] = np.nan, np.inf, 0
    broken.opacity_logits[3], broken.sh_dc[4, 2], broken.opacity_logits[10:20] = np.nan, np.inf, np.inf
    expected = open_frame(clean.take(np.arange(5, len(clean))), camera, device=device)
    actual = open_frame(broken, camera, device=device)
    np.testing.assert_allclose(actual.colour(), expected.colour(), atol=1e-5)
    np.testing.assert_allclose(actual.depth(), expected.depth(), atol=1e-4)


def test_a_far_off_origin_draws_the_same_picture(device):
    gaussians, camera = random_view(7)
    shift, pose = np.array([4e6, -3e6, 1e5]), camera.world_to_camera.copy()
    pose[:3, 3] -= pose[:3, :3] @ shift
    moved = replace(gaussians, means=gaussians.means + shift)
    far = open_frame(moved, replace(camera, world_to_camera=pose), device=device).colour()
    np.testing.assert_allclose(far, open_frame(gaussians, camera, device=device).colour(), atol=0.005)


def test_an_empty_view_is_background():
    gaussians, camera = random_view(8)
    frame = open_frame(gaussians.take(np.arange(0)), camera)
    assert (frame.colour((1, 1, 1)) == 1).all() and not frame.label_map(np.zeros(0, int)).any()


def test_renders_of_the_suite_reach_its_training_psnr(shared):
    models = sorted(shared.glob("suite/*/model"))
    assert models
    for model in models:
        scene = read_scene(model, data=model.parent / "data")
        errors = [
            open_frame(scene.at(view.time), view, scene.rules).colour() - read_photo(view, scene.background)
            for view in scene.views("test")
        ]
        psnr = np.mean([-10 * np.log10(np.mean(error**2)) for error in errors])
        assert psnr == pytest.approx(json.loads((model / "training.json").read_text())["test_psnr"], abs=0.3)
