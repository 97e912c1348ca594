"""Filling the hole under a removed object, on floors whose true look is known."""

from dataclasses import replace

import numpy as np
import pytest
from toy_scenes import UP, Sliding, ball, box, joined, moved, sheet

from intrinsic_gs_ns import Result, Scene
from intrinsic_gs_ns.export.fill import fill_holes
from intrinsic_gs_ns.export.quilting import _Matcher, quilt, smooth
from intrinsic_gs_ns.methods.grouping import Grouping, Hierarchy
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.edits import Delete, Rows
from intrinsic_gs_ns.scene import SH_C0, Camera

RED = (0.9, 0.1, 0.1)


def painted(gaussians, colours):
    return replace(gaussians, sh_dc=(np.broadcast_to(colours, (len(gaussians), 3)) - 0.5) / SH_C0)


def tiles(centre=(0, 0, 0), sides=(3, 3), axis=2):
    plain = sheet(np.array(centre, float), axis, sides, (0, 0, 0), 0.02)
    is_light = (np.floor(np.delete(plain.means, axis, axis=1) / 0.16 + 0.3).sum(axis=1) % 2)[:, None]
    return painted(plain, np.where(is_light, (0.8, 0.75, 0.6), (0.55, 0.5, 0.4)))


def hidden_by(surface, centre, half, axis=2):
    """The surface as a capture has it: missing under a square object, and in shadow around it."""
    outside = np.abs(np.delete(surface.means - centre, axis, axis=1)).max(axis=1) - half
    shaded = painted(surface, surface.colours * np.clip(0.3 + 7 * outside, 0.3, 1)[:, None])
    return shaded.take(np.flatnonzero(outside > 0))


def crate(x=0.0, y=0.0):
    return box(np.array([x, y, 0.25]), (0.6, 0.6, 0.5), RED)


def result_of(background, *objects, moving=False):
    """Objects have the ids 1, 2, ... from the largest down."""
    gaussians, parts = joined([background, *objects])
    count, none, is_object = len(objects) + 1, np.empty((0, 2), np.int32), np.arange(len(objects) + 1) > 0
    tree, kinds = Hierarchy(count, none, np.empty(0, "f4")), (~is_object).astype(np.uint8)
    grouping = Grouping(
        parts.astype(np.int32), tree, none, np.empty(0), np.ones(count), kinds, is_object & moving, UP
    )
    return Result(Scene(gaussians), grouping)


def without(result, *ids, time=None):
    removed = np.isin(result.labels, ids)
    fill = fill_holes(result, removed, time)
    return fill, fill.applied(result.scene, np.flatnonzero(~removed), time)[1]


def look(gaussians, eye=(0, 0.01, 2), target=(0, 0, 0)):
    camera = Camera.looking_at(np.array(eye, float), np.array(target), UP, fov=30, width=96, height=96)
    return open_frame(gaussians, camera).blend(gaussians.colours)


def assert_restored(filled, truth, **view):
    ours, true = look(filled, **view), look(truth, **view)
    assert ours[..., 3].min() > 0.9
    # The mean colour would be off by 0.12, and tiles out of step by as much.
    assert np.abs(ours - true)[..., :3].mean() < 0.04


def test_tiles_go_on_and_the_shadow_goes():
    result = result_of(hidden_by(tiles(), 0, 0.3), crate())
    fill, filled = without(result, 1)
    assert_restored(filled, tiles())
    assert fill.notes == ()
    assert np.abs(fill.gaussians.means[:, 2]).max() < 0.04
    assert np.abs(result.scene.gaussians.means[fill.replaced]).max() < 0.55
    assert set(result.labels[fill.sources]) == set(result.labels[fill.replaced]) == {2}


def test_any_frame_and_unit_of_length():
    result = result_of(hidden_by(tiles(), 0, 0.3), crate())
    turn = np.array([0.4, -1.1, 0.3])
    fill = without(replace(result, scene=moved(result.scene, turn, 250, np.full(3, 1000))), 1)
    assert_restored(
        moved(
            moved(Scene(fill[1]), np.zeros(3), 1, np.full(3, -1000)), -turn, 1 / 250, np.zeros(3)
        ).gaussians,
        tiles(),
    )


def test_floor_and_wall_are_both_closed_and_neither_passes_the_other():
    floor, wall = tiles((0, -0.7, 0), (3, 2)), tiles((0, 0.3, 1), (3, 2), axis=1)
    room = joined([hidden_by(floor, 0, 0.3), hidden_by(wall, [0, 0.3, 0.2], 0.3, axis=1)])[0]
    fill, filled = without(result_of(room, crate()), 1)
    assert look(filled, eye=(0, -1.5, 1.5), target=(0, 0.2, 0.1))[..., 3].min() > 0.8
    assert fill.gaussians.means[:, 1].max() < 0.38
    assert fill.gaussians.means[:, 2].min() > -0.08


def test_a_table_does_not_grow_under_an_overhang():
    fill = without(result_of(hidden_by(tiles((-0.9, 0, 0), (2, 3)), 0, 0.3), crate()), 1)[0]
    assert 0.05 < fill.gaussians.means[:, 0].max() < 0.16


def crown(height):
    """A tree whose trunk no camera saw."""
    return ball(np.array([0, 0, height + 0.35]), 0.35, (0.1, 0.6, 0.1))


@pytest.mark.parametrize("sides", [2, 3])
@pytest.mark.parametrize("height", [0.12, 0.25])
def test_low_roofs_are_not_closed_over_the_yard_between_them(sides, height):
    roofs = [tiles((0.8, 0, height), (1, 2.6)), tiles((-0.5, 0.8, height), (1.6, 1))]
    roofs += [tiles((-0.5, -0.8, height), (1.6, 1))] * (sides - 2)
    yard = hidden_by(tiles((-0.5, -0.5, 0), (1.6, 1.6)), 0, 0.1)
    yard = yard.take(np.flatnonzero((yard.means[:, 1] > -0.3) | (sides == 2)))
    fill = without(result_of(joined([yard, *roofs])[0], crown(height - 0.02)), 1)[0]
    is_over_the_yard = (np.abs(fill.gaussians.means[:, :2]) < 0.25).all(axis=1)
    assert not (fill.gaussians.means[is_over_the_yard, 2] > 0.05).any()


def test_a_pitched_roof_beside_a_thing_is_not_its_ground():
    roof = moved(Scene(tiles((0.75, 0, 0), (1.2, 3))), np.array([0, -0.3, 0]), 1, np.zeros(3)).gaussians
    fill = without(result_of(roof, crown(0.02)), 1)[0]
    assert len(fill.gaussians) == len(fill.replaced) == 0


def test_a_slope_that_lies_all_around_is_filled():
    result, turn = result_of(hidden_by(tiles(), 0, 0.3), crate()), np.array([0, 0.3, 0])
    filled = without(replace(result, scene=moved(result.scene, turn, 1, np.zeros(3))), 1)[1]
    assert_restored(moved(Scene(filled), -turn, 1, np.zeros(3)).gaussians, tiles())


def test_what_shows_under_a_thing_that_hangs_clear_stays():
    parked = box(np.array([0, 0, 0.03]), (0.2, 0.1, 0.06), (0.9, 0.9, 0.9))
    result = result_of(joined([parked, tiles()])[0], crown(0.12))
    assert not (without(result, 1)[0].replaced < len(parked)).any()


def test_a_trees_shade_goes_from_a_road_but_the_pavement_in_it_stays():
    road = sheet(np.zeros(3), 2, (3, 3), (0.5, 0.5, 0.5), 0.01)
    x, y, _ = road.means.T
    is_paved = (np.abs(x - 0.15) < 0.06) & (np.abs(y) < 0.2)
    pattern = np.where(is_paved, 0.4 + (x // 0.03 + y // 0.03) % 2, 1)
    shade = np.where(np.hypot(x, y) < 0.35, 0.5, 1)
    fill, filled = without(
        result_of(painted(road, road.colours * (pattern * shade)[:, None]), crown(0.12)), 1
    )
    assert is_paved[fill.replaced].sum() < 0.05 * is_paved.sum()
    assert look(filled, eye=(-0.15, 0.01, 0.4), target=(-0.15, 0, 0))[..., :3].mean() > 0.45


def test_nothing_is_invented_without_a_surface():
    bush = ball(np.zeros(3), 1, (0.1, 0.6, 0.1))
    bush = replace(bush, means=np.random.default_rng(0).uniform(-1, 1, (len(bush), 3)))
    for background in (bush, tiles((0, 0, -1))):
        fill = without(result_of(background, crate()), 1)[0]
        assert len(fill.gaussians) == len(fill.replaced) == 0
        assert fill.notes == ("No surface fits around object 1, so nothing was filled there.",)


def test_a_neighbour_is_neither_copied_nor_cut():
    coin = sheet(np.array([0.42, 0, 0.005]), 2, (0.15, 0.15), (0, 0, 1))
    result = result_of(hidden_by(tiles(), 0, 0.3), crate(), coin)
    fill = without(result, 1)[0]
    assert set(result.labels[np.r_[fill.sources, fill.replaced]]) == {3}


def test_two_holes_side_by_side_become_one_floor():
    floor = hidden_by(hidden_by(tiles(sides=(4, 3)), [-0.33, 0, 0], 0.3), [0.33, 0, 0], 0.3)
    filled = without(result_of(floor, crate(-0.33), crate(0.33)), 1, 2)[1]
    assert_restored(filled, tiles(sides=(4, 3)))


def test_what_stood_on_a_removed_object_needs_no_note():
    result = result_of(hidden_by(tiles(), 0, 0.3), crate(), ball(np.array([0, 0, 0.6]), 0.1, RED))
    assert without(result, 1, 2)[0].notes == ()


def test_deleted_rows_are_filled_too():
    result = result_of(hidden_by(tiles(), 0, 0.3), crate())
    assert_restored(without(result.with_edits([Delete(Rows.of(result.labels == 1))]), 0)[1], tiles())


def test_a_moving_object_and_its_shadow_go_at_any_time():
    shadow = sheet(np.array([0, 0, 0.004]), 2, (0.75, 0.75), (0.1, 0.1, 0.1))
    result = result_of(joined([tiles(sides=(4, 3)), shadow])[0], crate(), moving=True)
    moves = np.arange(len(result.labels)) >= len(tiles(sides=(4, 3)))
    result = replace(result, scene=replace(result.scene, motion=Sliding(np.outer(moves, [1.6, 0, 0]))))
    for time, x in ((0, -0.8), (1, 0.8)):
        filled = without(result, 1, time=time)[1]
        assert_restored(filled, tiles(sides=(4, 3)), eye=(x, 0.01, 2), target=(x, 0, 0))


def test_the_patch_of_a_still_object_is_the_same_at_every_time():
    result = result_of(hidden_by(tiles(), 0, 0.3), crate())
    jitter = Sliding(np.random.default_rng(0).normal(0, 0.004, (len(result.labels), 3)))
    fills = [
        without(replace(result, scene=replace(result.scene, motion=jitter)), 1, time=time)[0]
        for time in (0, 1)
    ]
    assert len(fills[0].gaussians)
    assert np.array_equal(fills[0].gaussians.means, fills[1].gaussians.means)


@pytest.mark.parametrize("seed", range(3))
def test_the_matcher_finds_what_a_search_of_every_shift_finds(seed):
    random = np.random.default_rng(seed)
    known, ours = random.random((30, 34)) < 0.9, random.random((8, 8)) < 0.6
    features = random.normal(size=(30, 34, 4)) * known[..., None]
    wanted, piece = random.normal(size=(8, 8, 4)) * ours[..., None], np.pad(np.ones((2, 2), bool), 3)

    def cost(top, left):
        there = np.s_[top : top + 8, left : left + 8]
        both = known[there] & ours
        a, b = features[there][both], wanted[both]
        error = ((a - b) ** 2).sum() + (np.linalg.norm(a[:, 0]) - np.linalg.norm(b[:, 0])) ** 2
        far = 1 + 0.5 * np.hypot(top - 5, left - 9) / 23
        return error / both.sum() * far / (both.sum() + 1) if known[there][piece].all() else np.inf

    assert _Matcher(features, known).best(wanted, ours, piece, (5, 9)) == min(
        np.ndindex(23, 27), key=lambda corner: cost(*corner)
    )


def test_a_quilt_needs_something_to_copy():
    known = np.zeros((60, 60), bool)
    known[:4] = True
    assert quilt(np.ones((60, 60, 3), "f4"), known, ~known) is None


def test_smoothing_keeps_a_constant_wherever_it_is_known():
    weights = np.zeros((50, 37))
    weights[3, 30] = 1
    assert np.allclose(smooth(np.where(weights[..., None], 0.7, 5), weights, 2), 0.7, atol=1e-3)


def test_a_ceiling_is_closed_but_not_the_underside_of_a_floor():
    above = hidden_by(tiles((0, 0, 0.5)), 0, 0.3)
    room = joined([above, *(tiles((0, 0, -2 - step)) for step in (0, 0.1, 0.2))])[0]
    assert look(without(result_of(room, crate()), 1)[1], eye=(0, 0.01, -1.5))[..., 3].min() > 0.9
    cellar = joined([above, tiles((0, 0, 3))])[0]
    assert len(without(result_of(cellar, crate()), 1)[0].gaussians) == 0


def test_a_floor_of_a_few_wide_gaussians():
    floor = sheet(np.zeros(3), 2, (4, 4), (0.5, 0.6, 0.4), 0.3)
    assert_restored(without(result_of(hidden_by(floor, 0, 0.4), crate()), 1)[1], floor)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "shape", [(0, 0, 0), (1, 0, 0), (0, 0, 1), (1, 1, 0), (1e-4, 1e-4, 1e-4), (50, 50, 1)]
)
def test_odd_objects_and_unusable_rows_give_finite_rows(shape):
    floor, thing = tiles(sides=(2, 2)), crate()
    floor.means[::50], thing.log_scales[::40] = np.nan, np.inf
    result = result_of(floor, replace(thing, means=thing.means * np.float32(shape)))
    assert without(result, 1)[0].gaussians.usable.all()
