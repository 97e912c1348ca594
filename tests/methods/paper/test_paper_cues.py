"""Each cue beside the paper's equations, written out plainly."""

from dataclasses import replace

import numpy as np
import pytest
from paper_scenes import UP, varied_gaussians, varied_motion
from scipy.ndimage import map_coordinates

from intrinsic_gs_ns.graph import nearest_neighbours
from intrinsic_gs_ns.methods.paper.boundary import BoundaryCue, normalise, sobel
from intrinsic_gs_ns.methods.paper.cues import gate, geometric_affinity, motion_affinity
from intrinsic_gs_ns.scene import Camera, Scene
from intrinsic_gs_ns.scene.rotations import unit

COUNT = 120


@pytest.fixture(params=range(3))
def sample(request):
    random = np.random.default_rng(request.param)
    gaussians = varied_gaussians(COUNT, random)
    return gaussians, nearest_neighbours(gaussians.means, 6)[0], random


def test_geometry_is_equations_7_and_8(sample):
    gaussians, neighbours, _ = sample
    axes = np.linalg.eigh(gaussians.covariances().astype(float))[1][:, :, -1]
    sizes = np.linalg.norm(gaussians.scales, axis=1)
    found = geometric_affinity(gaussians, neighbours, colour_bandwidth=0.8, scale_bandwidth=0.6, power=2)
    for (i, slot), j in np.ndenumerate(neighbours):
        colour = np.exp(-np.sum((gaussians.sh_dc[i] - gaussians.sh_dc[j]) ** 2) / (2 * 0.8**2))
        scale = np.exp(-(np.log(sizes[i] / sizes[j]) ** 2) / (2 * 0.6**2))
        assert found[i, slot] == pytest.approx((colour * abs(axes[i] @ axes[j]) * scale) ** (2 / 3), abs=1e-3)


@pytest.mark.filterwarnings("error")
def test_geometry_stays_in_range_at_the_extremes(sample):
    gaussians, neighbours, _ = sample
    gaussians.log_scales[::3], gaussians.log_scales[1::7], gaussians.sh_dc[::5] = -np.inf, 29, 3e38
    found = geometric_affinity(gaussians, neighbours, colour_bandwidth=1e-6, scale_bandwidth=1e-6, power=100)
    assert found.min() >= 0 and found.max() <= 1


def test_motion_is_equations_9_and_11(sample):
    gaussians, neighbours, random = sample
    scene = Scene(gaussians, motion=varied_motion(COUNT, random))
    poses = [scene.at(time) for time in np.linspace(0, 1, 7)]
    shifts = np.stack([pose.means - gaussians.means for pose in poses], axis=1)
    shifts -= shifts.mean(axis=1, keepdims=True)
    turns = np.stack([pose.quats_wxyz - unit(gaussians.quats_wxyz) for pose in poses], axis=1)
    norms = np.linalg.norm(shifts, axis=(1, 2))

    cue = motion_affinity(scene, np.arange(COUNT), neighbours, steps=7, device="cpu")
    found = gate(cue.affinities, cue.norms < 1e-3, neighbours, 0.2)
    for (i, slot), j in np.ndenumerate(neighbours):
        trajectory = max(0, np.sum(shifts[i] * shifts[j]) / (norms[i] * norms[j] + 1e-12))
        motion = min(1, trajectory * np.abs(np.sum(turns[i] * turns[j], axis=1)).mean())
        expected = [motion, 0.2 + 0.8 * motion, 1][np.count_nonzero(norms[[i, j]] < 1e-3)]
        assert found[i, slot] == pytest.approx(expected, abs=1e-5)


def test_motion_without_any_rotation_does_not_cut_every_edge(sample):
    gaussians, neighbours, _ = sample
    together = replace(varied_motion(COUNT, sample[2]), swings=np.ones((COUNT, 3)), rates=np.ones(COUNT))
    scene = Scene(gaussians, motion=replace(together, turns=np.zeros((COUNT, 4))))
    cue = motion_affinity(scene, np.arange(COUNT), neighbours, steps=7, device="cpu")
    assert not cue.turns and cue.affinities.min() > 0.999


@pytest.mark.filterwarnings("error")
def test_a_row_that_the_motion_breaks_counts_as_static(sample):
    gaussians, neighbours, random = sample
    motion = varied_motion(COUNT, random)
    motion.swings[4], motion.turns[9] = np.nan, np.inf
    cue = motion_affinity(
        Scene(gaussians, motion=motion), np.arange(COUNT), neighbours, steps=5, device="cpu"
    )
    assert np.isfinite(cue.affinities).all() and not cue.norms[[4, 9]].any()


def test_boundary_is_equation_10(sample):
    gaussians, neighbours, random = sample
    cue = BoundaryCue(neighbours, samples=8, depth_weight=5, colour_weight=2, offset=2, cap=0.9)
    strongest, seen = np.zeros((*neighbours.shape, 2)), np.zeros(neighbours.shape, bool)
    for _ in range(3):
        camera = Camera.looking_at(random.normal(size=3), np.zeros(3), UP, fov=60, width=30, height=20)
        images = random.random((2, 20, 30), np.float32) ** 3
        cue.add_view(camera, gaussians.means, *images)
        x, y, z = camera.intrinsics @ camera.world_to_camera[:3] @ np.c_[gaussians.means, np.ones(COUNT)].T
        pixels = np.stack([y / z, x / z], axis=1)
        inside = (z > 0) & (pixels >= 0).all(axis=1) & (pixels < (20, 30)).all(axis=1)
        for (i, slot), j in np.ndenumerate(neighbours):
            if inside[i] and inside[j]:
                line = np.linspace(pixels[i], pixels[j], 8).T - 0.5
                crossed = [map_coordinates(image, line, order=1, mode="nearest").max() for image in images]
                strongest[i, slot], seen[i, slot] = np.maximum(strongest[i, slot], crossed), True
    expected = np.minimum(1 / (1 + np.exp(2 - strongest @ [5, 2])), 0.9) * seen
    assert 0 < seen.mean() < 1
    np.testing.assert_allclose(cue.suppression(), expected, atol=1e-4)


def test_sobel_reads_rec_709_luminance():
    image = np.zeros((5, 9, 3), np.float32)
    image[:, 3:, 1], image[:, 6:, 2] = 1, 1
    np.testing.assert_allclose(
        sobel(image)[2] / 4, [0, 0, 0.7152, 0.7152, 0, 0.0722, 0.0722, 0, 0], atol=1e-6
    )


def test_responses_saturate_at_their_percentile():
    ramp = np.arange(101, dtype=np.float32)
    np.testing.assert_allclose(normalise(ramp, 95), np.minimum(ramp / 95, 1), rtol=1e-6)
    assert not normalise(0 * ramp, 95).any()
    assert np.array_equal(normalise(np.float32(ramp == 3), 95), ramp == 3)
