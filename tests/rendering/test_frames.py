import inspect
import json
from dataclasses import replace

import gsplat
import naive_renderer
import numpy as np
import pytest
from naive_renderer import naive_colours, naive_weights, random_view
from pretend_gpu import needs_gpu, pretend_gpu

from intrinsic_gs_ns.readers import read_photo, read_scene
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.rendering.surface import survey
from intrinsic_gs_ns.rendering.tiles import COLUMNS, LINES
from intrinsic_gs_ns.scene import GSPLAT_RULES, INRIA_RULES, RasterRules

GPUS = ["stand-in", pytest.param("cuda", marks=needs_gpu)]


def choose(request, monkeypatch):
    if request.param == "stand-in":
        pretend_gpu(monkeypatch)
        return "cuda"
    return request.param


device = pytest.fixture(choose, params=["cpu", *GPUS], name="device")
gpu = pytest.fixture(choose, params=GPUS, name="gpu")


def assert_same_image(actual, expected, device):
    # A pixel on the 1/255 threshold may fall either way. gsplat also cuts splats at its own radius.
    worst, mean = (0.005, 1e-5) if device == "cpu" else (0.03, 1e-3)
    assert np.abs(actual - expected).max() < worst * max(1, expected.max())
    assert np.abs(actual - expected).mean() < mean * max(1, expected.max())


def test_the_stand_in_takes_only_arguments_that_gsplat_has():
    def names(module, function):
        return list(inspect.signature(getattr(module, function)).parameters)

    assert set(names(naive_renderer, "rasterization")) <= set(names(gsplat, "rasterization"))
    listing = "rasterize_to_indices_in_range"
    assert names(naive_renderer, listing) == names(gsplat, listing)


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


def test_a_survey_matches_the_naive_renderer(device):
    gaussians, camera = random_view(3)
    weights = naive_weights(gaussians, camera, GSPLAT_RULES)
    surface, seen = survey(open_frame(gaussians, camera, device=device))
    shown = surface.rows >= 0
    assert np.mean(shown == (weights.sum(0) > 0.5)) > 0.99
    assert np.mean(surface.rows[shown] == weights.argmax(0)[shown]) > 0.99
    # The CPU stops once a tile lets 2% of the light through.
    np.testing.assert_allclose(
        surface.colour / 255, np.einsum("nhw,nc->hwc", weights, gaussians.colours), atol=0.03
    )
    np.testing.assert_allclose(seen.pixels, weights.sum((1, 2))[seen.rows], rtol=0.05, atol=0.5)
    order = np.argsort(gaussians.means @ camera.world_to_camera[2, :3])
    fronts = order[(weights[order].cumsum(0) > 0.2).argmax(0)]
    assert np.mean(surface.fronts[shown] == fronts[shown]) > 0.99
    for row, pixels, spot in zip(surface.shown_rows, surface.shown_pixels, surface.shown_at, strict=True):
        y, x = divmod(int(spot), camera.width)
        tile = weights[row, y - y % LINES :, x - x % COLUMNS :][:LINES, :COLUMNS]
        centroid = (np.indices(tile.shape) * tile).sum((1, 2)) / tile.sum()
        np.testing.assert_allclose(
            [pixels, *centroid], [tile.sum(), y % LINES, x % COLUMNS], rtol=0.01, atol=0.51
        )


@pytest.mark.parametrize("rules", [GSPLAT_RULES, RasterRules(min_alpha=0.06, antialiased=True), INRIA_RULES])
def test_a_gpu_surveys_some_of_the_rows_as_the_cpu_does_and_the_same_each_time(gpu, rules):
    gaussians, camera = random_view(4)
    among = np.flatnonzero(np.arange(len(gaussians)) % 4).astype(np.int32)
    (cpu, cpu_seen), (one, seen), (two, _) = (
        survey(open_frame(gaussians, camera, rules, device, among)) for device in ("cpu", gpu, gpu)
    )
    assert np.isin(seen.rows, among).all() and 0.3 < np.mean(cpu.rows >= 0) < 1
    assert np.mean(one.rows == cpu.rows) > 0.99 and np.mean(one.fronts == cpu.fronts) > 0.99
    assert np.mean(np.isclose(one.inverse_depth, cpu.inverse_depth, rtol=0.01)) > 0.97
    assert np.abs(one.colour.astype(int) - cpu.colour).mean() < 0.5
    _, ours, theirs = np.intersect1d(seen.rows, cpu_seen.rows, return_indices=True)
    assert len(ours) > 0.95 * len(cpu_seen.rows)
    np.testing.assert_allclose(seen.centres[ours], cpu_seen.centres[theirs], rtol=1e-3, atol=1e-2)
    for name in ("colour", "inverse_depth", "rows", "shown_rows", "shown_pixels", "shown_at"):
        assert getattr(one, name).dtype == getattr(cpu, name).dtype
        assert np.array_equal(getattr(one, name), getattr(two, name))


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


@pytest.mark.parametrize("count", [0, 5])
def test_a_view_of_nothing_or_of_what_is_behind_it_is_background(device, count):
    gaussians, camera = random_view(8)
    behind = gaussians.take(np.arange(count))
    behind.means[:] = 2 * camera.position
    frame = open_frame(behind, camera, device=device)
    assert (frame.colour((1, 1, 1)) == 1).all() and not frame.label_map(np.ones(count, int)).any()
    surface, seen = survey(frame)
    assert not frame.weights().any() and (surface.rows == -1).all() and not len(seen.rows)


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
