"""Each kernel of the default method against its slow twin, and the laws of merging."""

import itertools
from collections import defaultdict
from dataclasses import fields
from functools import partial

import numpy as np
import pytest
from naive_renderer import naive_weights, random_view
from toy_scenes import UP, floor, orbit, table_top

from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.default import borders as columns
from intrinsic_gs_ns.methods.default.borders import Borders
from intrinsic_gs_ns.methods.default.cues import measure_cues
from intrinsic_gs_ns.methods.default.evidence import gather_evidence
from intrinsic_gs_ns.methods.default.margins import node_margins
from intrinsic_gs_ns.methods.default.merge import merge_regions
from intrinsic_gs_ns.methods.default.observe import observe
from intrinsic_gs_ns.methods.default.odds import WEIGHTS, merge_odds
from intrinsic_gs_ns.methods.default.patches import surface_graph
from intrinsic_gs_ns.methods.default.sums import sum_by
from intrinsic_gs_ns.methods.default.tracing import trace_borders
from intrinsic_gs_ns.rendering.surface import survey
from intrinsic_gs_ns.scene import GSPLAT_RULES


@pytest.fixture(scope="module")
def evidence():
    return gather_evidence(table_top()[0], views=4, motion=True, seed=0, device="cpu", journal=Journal())


def test_sum_by_matches_numpy():
    random = np.random.default_rng(0)
    groups, values, expected = random.integers(0, 7, 50), random.normal(size=(50, 2, 3)), np.zeros((8, 2, 3))
    np.add.at(expected, groups, values)
    np.testing.assert_allclose(sum_by(groups, values, 8), expected)


def test_a_survey_matches_the_naive_renderer():
    gaussians, camera = random_view(3)
    weights, surface = naive_weights(gaussians, camera, GSPLAT_RULES), survey(gaussians, camera, GSPLAT_RULES)
    shown = surface.rows >= 0
    assert np.mean(shown == (weights.sum(0) > 0.5)) > 0.99
    assert np.mean(surface.rows[shown] == weights.argmax(0)[shown]) > 0.99
    # It stops once a tile lets 2% of the light through.
    np.testing.assert_allclose(
        surface.colour / 255, np.einsum("nhw,nc->hwc", weights, gaussians.colours), atol=0.03
    )
    np.testing.assert_allclose(
        surface.seen_pixels, weights.sum((1, 2))[surface.seen_rows], rtol=0.05, atol=0.5
    )


def test_a_plane_is_observed_at_its_own_depth_colour_and_normal():
    gaussians, camera = floor(), orbit()[1]
    seen = observe(gaussians, (camera,), GSPLAT_RULES)
    y, x = np.mgrid[:300, :400] + 0.5
    rays = (
        np.stack([(x - 200) / camera.fx, (y - 150) / camera.fy, np.ones_like(x)], -1)
        @ camera.world_to_camera[:3, :3]
    )
    nearness = seen.surfaces[0].nearness
    np.testing.assert_allclose(nearness[100:], (-rays[..., 2] / camera.position[2])[100:], rtol=0.01)
    central = np.linalg.norm(gaussians.means[seen.rows], axis=1) < 0.7
    assert (seen.normals[central] @ UP).min() > 0.97
    np.testing.assert_allclose(seen.colours[central].mean(0), gaussians.colours.mean(0), atol=0.02)
    depths = gaussians.means[seen.rows] @ camera.world_to_camera[2, :3] + camera.world_to_camera[2, 3]
    np.testing.assert_allclose(np.exp(seen.log_footprints), depths / camera.fx, rtol=1e-4)


def test_affinities_follow_their_formula(evidence):
    seen, graph = evidence.observation, surface_graph(evidence.gaussians, evidence.observation)
    first, second = np.repeat(np.arange(len(graph)), np.diff(graph.indptr)), graph.indices
    colours = (seen.colours + evidence.gaussians.colours[seen.rows]) / 2

    def kernel(values, bandwidth):
        return np.exp(-((values[first] - values[second]) ** 2).sum(1) / (2 * bandwidth**2))

    expected = (
        (kernel(colours, 0.08) + 0.02)
        * kernel(seen.normals, 0.6)
        * (seen.pixels[first] * seen.pixels[second]) ** 0.25
    )
    np.testing.assert_allclose(graph.weights, expected, rtol=1e-3, atol=1e-6)


def slow_border(nearness, colours, focal, bearing, up):
    """The evidence of one pair of pixels, from the 12 along its scan line. The pair is numbers 5 and 6."""
    depth = nearness * focal / nearness[5:7].mean()

    def slope(near, far):
        return (near + far) / 2 if abs(far) < abs(near) + 2 else near

    slopes = np.array(
        [
            slope((depth[4] - depth[2]) / 2, (depth[2] - depth[0]) / 2),
            slope((depth[9] - depth[7]) / 2, (depth[11] - depth[9]) / 2),
        ]
    )
    rise = depth[7] - depth[4]
    gap = rise - np.clip(rise, 3 * slopes.min(), 3 * slopes.max())
    contact = 1 / (1 + (gap / 4) ** 4) / (1 + (rise / 16) ** 4)
    angles = np.arctan2(slopes, 1 - slopes * bearing)
    crease = 2 * abs(np.sin((angles[1] - angles[0]) / 2)) * (np.sin(angles[1] - angles[0]) > 0)
    climbs = np.c_[np.cos(angles), -np.sin(angles)] @ up * [-1, 1]
    rests, carries = crease * climbs.clip(0) * (1 - 2 * np.abs(climbs[::-1])).clip(0)
    alike = 1 / (1 + ((colours[4] - colours[7]) ** 2).sum() / 1300) ** 2
    return np.array([1, contact, contact * alike, contact * carries, contact * rests])


def test_borders_match_a_pixel_by_pixel_reading(evidence):
    surface, expected = evidence.observation.surfaces[0], defaultdict(float)
    camera, patches = surface.camera, np.append(evidence.nearest_patches, -1)[surface.rows]
    up = camera.world_to_camera[:3, :3] @ evidence.up
    images = patches, surface.nearness.astype(float), surface.colour.astype(float)
    for axis, (focal, centre) in enumerate([(camera.fx, camera.cx), (camera.fy, camera.cy)]):
        labels, nearness, colours = (image.swapaxes(0, axis) for image in images)
        for y, x in np.argwhere(labels[:, 5:-6] != labels[:, 6:-5]):
            first, second = labels[y, x + 5 : x + 7]
            if min(first, second) >= 0:
                span = np.s_[y, x : x + 12]
                sums = slow_border(
                    nearness[span], colours[span], focal, (x + 6 - centre) / focal, up[[axis, 2]]
                )
                expected[min(first, second), max(first, second)] += (
                    sums if first < second else sums[[0, 1, 2, 4, 3]]
                )
    found = trace_borders([surface], evidence.nearest_patches, evidence.patches.links, evidence.up)
    order = [columns.ADJACENT, columns.CONTACT, columns.ALIKE, columns.CARRIES, columns.RESTS]
    wanted = np.array([expected[pair] + np.zeros(5) for pair in zip(found.first, found.second, strict=True)])
    assert wanted[:, 3:].sum() > 20
    np.testing.assert_allclose(found.sums[:, order], wanted, atol=0.02, rtol=0.01)


def test_regions_match_weighted_statistics(evidence):
    seen, regions = evidence.observation, evidence.regions
    for patch in np.argsort(-regions.gaussians)[[0, 10, 100]]:
        members = evidence.patches.labels == patch
        gaussians, weights = evidence.gaussians.take(seen.rows[members]), seen.pixels[members]
        mean = partial(np.average, axis=0, weights=weights)
        spread = np.cov(gaussians.means.T, aweights=weights, bias=True) + mean(gaussians.covariances()) / 2
        np.testing.assert_allclose(regions.centres[patch], mean(gaussians.means), atol=1e-6)
        np.testing.assert_allclose(regions.normals[patch], mean(seen.normals[members]), atol=1e-6)
        blur = np.eye(3) * regions.footprints[patch] ** 2 / 2
        np.testing.assert_allclose(regions.covariances[patch], spread + blur, atol=1e-7)
        outward = mean(((gaussians.means - regions.centres[patch]) * seen.normals[members]).sum(1))
        assert regions.bulges[patch] == pytest.approx(outward / regions.radii[patch], abs=1e-4)
        red, green, blue = seen.colours[members].T.astype(float)
        light = red + green + blue + 0.15
        places = [
            7 * (red - green) / light + 3,
            4 * (red + green - 2 * blue) / light + 3,
            4 * np.sqrt(light / 3.15) - 0.7,
        ]
        tents = [
            (1 - abs(p.clip(0, n - 1.001)[:, None] - np.arange(n))).clip(0)
            for p, n in zip(places, (7, 7, 4), strict=True)
        ]
        np.testing.assert_allclose(
            regions.histograms[patch], np.einsum("n,ni,nj,nk->ijk", weights, *tents).ravel(), atol=0.02
        )


def test_every_cue_is_finite_and_has_a_weight(evidence):
    regions, borders = evidence.regions, evidence.borders
    cues = measure_cues(regions, borders, evidence.up)
    assert {"prior", *cues} == set(WEIGHTS) and all(np.isfinite(values).all() for values in cues.values())
    roots = np.sqrt(regions.histograms / regions.pixels[:, None])
    hellinger = np.linalg.norm(roots[borders.first] - roots[borders.second], axis=1) / np.sqrt(2)
    np.testing.assert_allclose(cues["palette"], hellinger, atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_pooling_in_two_steps_is_pooling_in_one(evidence, seed):
    random = np.random.default_rng(seed)
    first, second = random.integers(0, 30, len(evidence.regions)), random.integers(0, 5, 30)
    twice, once = (
        evidence.regions.pooled(first, 30).pooled(second, 5),
        evidence.regions.pooled(second[first], 5),
    )
    for field in fields(once):
        np.testing.assert_allclose(getattr(twice, field.name), getattr(once, field.name), atol=1e-6)
    np.testing.assert_allclose(
        evidence.borders.pooled(first).pooled(second).sums, evidence.borders.pooled(second[first]).sums
    )


def test_a_border_keeps_who_rests_on_whom_when_its_ends_swap():
    border = Borders.joined([Borders.of(np.array([1]), np.array([0]), columns.RESTS, 2.0)])
    assert border.around(columns.RESTS, 2).tolist() == [0, 2] and border.around(
        columns.CARRIES, 2
    ).tolist() == [2, 0]


def test_merges_make_a_forest_whose_heights_never_fall(evidence):
    tree = merge_regions(evidence.regions, evidence.borders, partial(merge_odds, up=evidence.up)).hierarchy
    heights = np.r_[np.full(tree.leaf_count, -np.inf), tree.heights]
    assert len(np.unique(tree.merges)) == tree.merges.size
    assert (heights[tree.merges].max(axis=1) <= tree.heights).all()
    counts = [len(np.unique(tree.cut(level))) for level in (-4, -2, 0, 4)]
    assert counts[0] == tree.leaf_count and all(a > b for a, b in itertools.pairwise(counts))


def test_margins_fall_as_the_judge_grows_unsure(evidence):
    def margin(certainty):
        def judge(regions, borders, stage):
            return certainty * np.sign(merge_odds(regions, borders, stage, evidence.up))

        merged = merge_regions(evidence.regions, evidence.borders, judge)
        pixels = evidence.regions.pixels
        return np.average(node_margins(merged, pixels)[merged.hierarchy.cut()], weights=pixels)

    assert margin(0.3) < 0 < 0.8 < margin(8.0)
