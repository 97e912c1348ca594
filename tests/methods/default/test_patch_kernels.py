"""Each kernel of the default method against its slow twin, and the laws of merging."""

import itertools
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from toy_scenes import UP, floor, orbit, table_top

from intrinsic_gs_ns import DefaultSettings
from intrinsic_gs_ns.graph import nearest_neighbours
from intrinsic_gs_ns.graph.tree import build_tree
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.default import constants, scorer
from intrinsic_gs_ns.methods.default.borders import Borders, trace_borders
from intrinsic_gs_ns.methods.default.evidence import gather_evidence, prepare
from intrinsic_gs_ns.methods.default.features import border_features, measure, measure_patches
from intrinsic_gs_ns.methods.default.merge import Tree, cut_tree, merge_regions, own_kinds
from intrinsic_gs_ns.methods.default.observe import observe
from intrinsic_gs_ns.methods.default.patches import cut_patches, surface_graph
from intrinsic_gs_ns.methods.default.regions import describe_patches
from intrinsic_gs_ns.methods.default.sums import Sums, sum_by
from intrinsic_gs_ns.methods.grouping import KINDS
from intrinsic_gs_ns.rendering.blocks import BLOCK, make_blocks
from intrinsic_gs_ns.rendering.viewpoints import View
from intrinsic_gs_ns.scene import GSPLAT_RULES
from intrinsic_gs_ns.scene.rotations import upright_axes


@pytest.fixture(scope="module")
def evidence():
    prepared = prepare(table_top()[0], DefaultSettings(views=8))
    return gather_evidence(prepared, prepared.guesses[0], 0, Journal())


@pytest.fixture(scope="module")
def measured(evidence):
    return measure_patches(evidence.regions, evidence.borders)


def test_sum_by_matches_numpy():
    random = np.random.default_rng(0)
    groups, values, expected = random.integers(0, 7, 50), random.normal(size=(50, 3)), np.zeros((8, 3))
    np.add.at(expected, groups, values)
    np.testing.assert_allclose(sum_by(groups, values, 8), expected, atol=1e-5)


def test_a_plane_is_observed_at_its_own_depth_colour_and_normal():
    gaussians, camera = floor(), orbit()[1]
    blocks = make_blocks(gaussians)
    view = View(camera, 0.01, np.arange(len(blocks), dtype=np.int32), np.full(len(blocks), BLOCK))
    seen = observe(gaussians, blocks, [view], GSPLAT_RULES)
    y, x = np.mgrid[:300, :400] + 0.5
    rays = (
        np.stack([(x - 200) / camera.fx, (y - 150) / camera.fy, np.ones_like(x)], -1)
        @ camera.world_to_camera[:3, :3]
    )
    inverse_depth = seen.surfaces[0].inverse_depth
    np.testing.assert_allclose(inverse_depth[100:], (-rays[..., 2] / camera.position[2])[100:], rtol=0.01)
    central = np.linalg.norm(gaussians.means[seen.rows], axis=1) < 0.7
    assert (seen.normals[central] @ UP).min() > 0.95
    np.testing.assert_allclose(seen.colours[central].mean(0), gaussians.colours.mean(0), atol=0.02)
    depths = gaussians.means[seen.rows] @ camera.world_to_camera[2, :3] + camera.world_to_camera[2, 3]
    np.testing.assert_allclose(np.exp(seen.log_footprints), depths / camera.fx, rtol=1e-4)


def test_affinities_follow_their_formula(evidence):
    seen, gaussians = evidence.observation, evidence.gaussians.take(evidence.observation.rows)
    worths = np.random.default_rng(0).random(len(gaussians))
    graph = surface_graph(evidence.gaussians, seen, build_tree(gaussians.means), worths)
    first, second = np.repeat(np.arange(len(graph)), np.diff(graph.indptr)), graph.indices
    reach = nearest_neighbours(gaussians.means, constants.NEIGHBOURS)[1][:, -1]

    def squared(values):
        return ((values[first] - values[second]) ** 2).sum(1)

    counts = seen.pixels**0.25 * (worths + 0.03) ** 0.5
    expected = np.exp(-squared(0.7 * seen.colours + 0.3 * gaussians.colours) / (2 * 0.08**2)) + 0.02
    expected *= np.exp(-squared(seen.normals) / (2 * 0.6**2)) * counts[first] * counts[second]
    expected *= np.exp(
        -1.5 * np.minimum(squared(gaussians.means) / np.minimum(reach[first], reach[second]), 8)
    )
    np.testing.assert_allclose(graph.weights, expected, rtol=2e-3, atol=1e-6)


def slow_border(inverse_depth, colours, focal, bearing, up):
    """The evidence of one pair of pixels, from the 12 along its scan line. The pair is numbers 5 and 6."""
    depth = inverse_depth * focal / inverse_depth[5:7].mean()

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
    alike = 1 / (1 + ((colours[4] - colours[7]) ** 2).sum() / 36**2) ** 2
    bend = 2 * abs(np.sin((angles[1] - angles[0]) / 2))
    sides = [contact * carries, contact * rests, (1 - contact) * (rise < 0), (1 - contact) * (rise >= 0)]
    return np.array([1, contact, contact * alike, contact * crease, contact * (bend - crease), *sides])


def test_borders_match_a_pixel_by_pixel_reading(evidence):
    surface, expected = evidence.observation.surfaces[0], defaultdict(float)
    camera, image = surface.camera, np.append(evidence.nearest_patches, -1)[surface.rows]
    up = camera.world_to_camera[:3, :3] @ evidence.up
    images = image, surface.inverse_depth.astype(float), surface.colour.astype(float)
    for axis, (focal, centre) in enumerate([(camera.fx, camera.cx), (camera.fy, camera.cy)]):
        labels, depths, colours = (image.swapaxes(0, axis) for image in images)
        for y, x in np.argwhere(labels[:, 5:-6] != labels[:, 6:-5]):
            first, second = labels[y, x + 5 : x + 7]
            if min(first, second) >= 0:
                span = np.s_[y, x : x + 12]
                sums = slow_border(
                    depths[span], colours[span], focal, (x + 6 - centre) / focal, up[[axis, 2]]
                )
                expected[first, second] += sums
                expected[second, first] += sums[[0, 1, 2, 3, 4, 6, 5, 8, 7]]
    seen = evidence.observation
    tree = build_tree(evidence.gaussians.means[seen.rows])
    patches = cut_patches(evidence.gaussians, seen, tree, np.ones(len(seen.rows)), 0, 0.2)
    found = trace_borders([surface], evidence.nearest_patches, patches, evidence.regions, evidence.up)
    wanted = np.array([expected[pair] + np.zeros(9) for pair in zip(found.first, found.second, strict=True)])
    scanned = found.sums["adjacent"] > 0
    assert (wanted[scanned].sum(axis=0) > 5).all() and scanned.sum() > 0.95 * (wanted[:, 1] > 2).sum()
    np.testing.assert_allclose(found.sums.values[:7].T[scanned], wanted[scanned, :7], atol=0.03, rtol=0.01)
    np.testing.assert_allclose(found.sums.values[7:9].T[scanned], wanted[scanned, 7:], atol=0.1, rtol=0.01)


def test_regions_match_weighted_statistics(evidence):
    seen, axes = evidence.observation, upright_axes(np.array([0.6, 0, 0.8]))
    labels = evidence.nearest_patches[seen.rows]
    regions = describe_patches(evidence.gaussians, seen, labels, axes)
    for patch in np.argsort(-regions.areas)[[0, 10, 100]]:
        members = labels == patch
        gaussians, weights = evidence.gaussians.take(seen.rows[members]), seen.areas[members].astype(float)
        mean = partial(np.average, axis=0, weights=weights)
        spread = np.cov(gaussians.means.T, aweights=weights, bias=True) + mean(gaussians.covariances()) / 2
        np.testing.assert_allclose(regions.centres[:, patch], axes @ mean(gaussians.means), atol=1e-6)
        np.testing.assert_allclose(regions.normals[:, patch], axes @ mean(seen.normals[members]), atol=1e-6)
        blur = np.eye(3) * regions.footprints[patch] ** 2 / 10
        np.testing.assert_allclose(regions.covariances[..., patch], axes @ spread @ axes.T + blur, atol=1e-7)
        np.testing.assert_allclose(regions.mean("colour")[:, patch], mean(seen.colours[members]), atol=1e-6)
        assert regions.mean("opacity")[patch] == pytest.approx(mean(gaussians.opacities))
        outward = mean(((gaussians.means - mean(gaussians.means)) * seen.normals[members]).sum(1))
        assert regions.bulges[patch] == pytest.approx(outward / regions.radii[patch], abs=1e-4)
        red, green, blue = seen.colours[members].T.astype(float)
        light = red + green + blue + 0.15
        places = [
            9 * (red - green) / light + 3,
            5 * (red + green - 2 * blue) / light + 3,
            4 * np.sqrt(light / 3.15) - 0.7,
        ]
        tents = [
            (1 - abs(p.clip(0, n - 1.001)[:, None] - np.arange(n))).clip(0)
            for p, n in zip(places, (7, 7, 4), strict=True)
        ]
        expected = np.einsum("n,ni,nj,nk->ijk", weights / weights.sum(), *tents).ravel()
        np.testing.assert_allclose(regions.palettes[patch] ** 2, expected, atol=1e-3)


def test_palettes_are_compared_by_their_formulas(measured):
    regions, borders = measured
    columns, first, second = (
        border_features(*measured, {}),
        *(regions.palettes[e] for e in (borders.first, borders.second)),
    )
    np.testing.assert_allclose(
        columns["palette"], np.linalg.norm(first - second, axis=1) / np.sqrt(2), atol=3e-3
    )
    np.testing.assert_allclose(
        columns["familiar"], (first**2 * second**2 / (second**2 + 0.005)).sum(1), atol=1e-4
    )


def test_the_scorer_matches_plain_numpy(measured):
    features, weights = measure(*measured), scorer.load_weights()[0]

    def scatter(borders, ends, shares, count):
        sums = np.zeros((count, borders.shape[1]))
        np.add.at(sums, ends, borders * shares[:, None])
        return sums

    def gather(borders, matrix, a, first, b, second):
        return np.maximum(borders @ matrix + a[first] + b[second], 0)

    slow = scorer.forward(
        weights, features, scorer.border_shares(features), gather, scatter, lambda x: x.clip(0)
    )
    for found, expected in zip(scorer.score([weights], features), slow, strict=True):
        assert np.isfinite(found).all() and found.std() > 0.1
        np.testing.assert_allclose(found, expected, atol=2e-3)
    assert scorer.WEIGHTS_FILE.stat().st_size < 2_000_000


@pytest.mark.parametrize("seed", range(3))
def test_pooling_in_two_steps_is_pooling_in_one(measured, seed):
    (regions, borders), random = measured, np.random.default_rng(seed)
    first, second = random.integers(0, 30, len(regions)), random.permutation(30) % 5
    middle, once = regions.pooled(first, 30), regions.pooled(second[first], 5)
    twice = measure(middle.pooled(second, 5), borders.pooled(first, middle.areas).pooled(second, once.areas))
    for found, expected in zip(twice, measure(once, borders.pooled(second[first], once.areas)), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)
    np.testing.assert_allclose(once.areas, np.bincount(second[first], regions.areas))
    assert once.highs[6, 2] == regions.highs[6, second[first] == 2].max()


def test_a_border_keeps_who_carries_whom_when_its_ends_swap():
    border = Borders(np.array([0]), np.array([1]), Sums.of(carries_1=np.array([2.0]), carries_2=np.zeros(1)))
    swapped = border.pooled(np.arange(2), np.array([5.0, 1.0]))
    assert swapped.first.tolist() == [1]
    assert swapped.around(2, swapped.sums["carries_1"], swapped.sums["carries_2"]).tolist() == [2, 0]


def test_merges_make_a_forest_whose_heights_never_fall(measured):
    tree = cut_tree(
        merge_regions(*measured, lambda features, _: scorer.score(scorer.load_weights(), features))
    )
    heights = np.r_[np.full(tree.leaf_count, -np.inf), tree.heights]
    assert len(np.unique(tree.merges)) == tree.merges.size
    assert (heights[tree.merges].max(axis=1) <= tree.heights).all()
    counts = [len(np.unique(tree.cut(level))) for level in (-4, -2, 0, 4)]
    assert counts[0] == tree.leaf_count and all(a > b for a, b in itertools.pairwise(counts))


@pytest.mark.parametrize("is_plain", [True, False])
def test_only_plain_merges_chain_within_a_round(measured, is_plain):
    (regions, borders), rounds = measured, []
    odds = (
        constants.PLAIN_ODDS + np.random.default_rng(0).uniform(0, 0.4, len(borders)) - 0.4 * (not is_plain)
    )

    def judge(features, region_of_patch):
        rounds.append(region_of_patch)
        return scorer.Scores(odds[: len(features.first)], np.zeros(1), np.zeros((1, 3)))

    merge_regions(regions, borders, judge)
    ends = np.c_[borders.first, borders.second]
    best = [np.where((ends == patch).any(axis=1), odds, -np.inf).argmax() for patch in range(len(regions))]
    count, chains = connected_components(coo_array((np.ones(len(best)), ends[best].T), (len(regions),) * 2))
    assert len(set(zip(rounds[1], chains, strict=True))) == rounds[1].max() + 1
    assert (rounds[1].max() + 1 == count) == is_plain


def test_each_branch_is_cut_where_it_scores_best():
    merges, scores = (
        np.array([[0, 1], [2, 3], [4, 5]], np.int32),
        np.array([0.3, 0.3, 0.9, 0.9, 0.9, 0.5, 0.2]),
    )
    tree = Tree(merges, np.array([-0.3, 0.3, -0.5]), scores, np.zeros((7, 3)), np.zeros(0))
    assert cut_tree(tree).cut().tolist() == [4, 4, 2, 3]
    assert cut_tree(replace(tree, odds=np.array([-4, 4, -0.5]))).cut().tolist() == [0, 1, 5, 5]


@pytest.mark.parametrize(("inner_odds", "segments"), [(1.0, 1), (-6.0, 3)])
def test_a_likely_last_merge_does_not_make_one_thing_of_parts_that_never_belonged(inner_odds, segments):
    merges, scores = np.array([[0, 1], [3, 2]], np.int32), np.array([0.9, 0.9, 0.1, 0.6, 0.97])
    tree = Tree(merges, np.array([inner_odds, 1.1]), scores, np.tile([1.0, 0, 0], (5, 1)), np.zeros(0))
    tree.kinds[:3] = [0, 1, 0]
    assert len(np.unique(cut_tree(tree).cut())) == segments


def test_a_doubtful_piece_is_an_object_but_a_doubtful_whole_scene_is_not():
    merges = np.c_[[0, *range(10, 18)], range(1, 10)].astype(np.int32)
    tree = Tree(merges, np.ones(9), np.ones(19), np.tile([0.3, 0.7, 0], (19, 1)), np.zeros(0))
    assert [KINDS[kind] for kind in own_kinds(tree)[[0, -1]]] == ["object", "background"]


def test_features_do_not_depend_on_how_borders_are_dealt_to_threads(measured, monkeypatch):
    whole = measure(*measured).borders
    monkeypatch.setattr("intrinsic_gs_ns.methods.default.features._BLOCK", 100)
    assert len(whole) > 800
    np.testing.assert_allclose(measure(*measured).borders, whole, atol=1e-6)


@pytest.mark.parametrize(("others", "is_one"), [(0, True), (100, False)])
def test_a_doubtful_pair_is_one_object_only_where_it_fills_the_scene(others, is_one):
    count = 2 + others
    scores, kinds = np.full(count + 1, 0.7), np.tile([1.0, 0, 0], (count + 1, 1))
    cut = cut_tree(Tree(np.array([[0, 1]], np.int32), np.zeros(1), scores, kinds, np.zeros(0))).cut()
    assert (cut[0] == cut[1]) == is_one
