from dataclasses import replace

import numpy as np
import pytest
from furnished_room import IDS, room_result

from intrinsic_gs_ns import Result
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.images import numbered_overlay, overlay, write_numbers
from intrinsic_gs_ns.result.miniature import Miniature
from intrinsic_gs_ns.result.overview import pictures
from intrinsic_gs_ns.result.portraits import thumbnails
from intrinsic_gs_ns.result.showcase import orbit_cameras, showcase_cameras


@pytest.fixture(scope="module")
def room():
    return room_result()


def label_map(result, camera):
    return open_frame(result.scene.gaussians, camera.within(160)).label_map(result.labels)


def holds(image, number):
    """Whether the number's writing stands anywhere in the image."""
    plate = write_numbers(np.zeros((12, 7, 3), np.uint8), [(number, 0, 0)])[..., 0]
    windows = np.lib.stride_tricks.sliding_window_view(image.min(axis=2), plate.shape)
    return (np.abs(windows - plate.astype(int)).max(axis=(2, 3)) <= 52).any()


def test_views_of_a_closed_room_are_from_inside_and_show_every_object(room):
    maps = [label_map(room, camera) for camera in showcase_cameras(room, 3)]
    assert all(np.isin(ids, list(IDS.values())).mean() > 0.03 for ids in maps)
    assert set(IDS.values()) <= set(np.unique(maps))


def test_walls_taken_for_weak_objects_do_not_draw_the_views_outside(room):
    grouping = room.grouping
    margins = np.where(grouping.kinds == 0, 0.8, -0.8).astype("f4")
    mistaken = Result(room.scene, replace(grouping, kinds=0 * grouping.kinds, margins=margins))
    maps = [label_map(room, camera) for camera in showcase_cameras(mistaken, 3)]
    assert all(np.isin(ids, list(IDS.values())).mean() > 0.03 for ids in maps)


def test_the_plan_has_no_ceiling_and_names_every_object(room):
    plan = pictures(room)["plan.png"].astype(int)
    is_ceiling = (plan[..., 2] > plan[..., 0] + 100) & (plan[..., 1] < 20)
    assert is_ceiling.mean() < 0.01
    assert [number for number in range(1, 10) if holds(plan, number)] == sorted(IDS.values())


def test_a_thumbnail_shows_its_object_alone_and_whole(room):
    box, table = thumbnails(room, [IDS["box"], IDS["table"]], 64)
    assert box.shape == (64, 64, 4)
    assert np.allclose(box[box[..., 3] > 200][:, :3].mean(axis=0), [230, 25, 25], atol=10)
    for alpha in (box[..., 3], table[..., 3]):
        assert (alpha > 128).mean() > 0.15
        assert (np.r_[alpha[0], alpha[-1], alpha[:, 0], alpha[:, -1]] > 128).mean() < 0.05


def test_a_thing_against_a_wall_is_shown_from_the_room(room):
    rows = np.flatnonzero(room.labels == IDS["cupboard"])
    first = orbit_cameras(room, 4, rows, None)[0]
    assert (label_map(room, first) == IDS["cupboard"]).mean() > 0.1


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_pictures_do_not_depend_on_the_unit_of_length(room, scale):
    scaled = pictures(room_result(scale=scale))
    for name, image in pictures(room).items():
        assert abs(scaled[name].mean() - image.mean()) < 8, name


def test_a_miniature_covers_what_all_its_gaussians_do(room):
    rows = np.flatnonzero(room.labels == IDS["table"])
    (camera,) = orbit_cameras(room, 1, rows, None)
    few, every = (Miniature.of(room, rows, count) for count in (len(rows) // 5, len(rows)))
    assert len(few.rows) < len(rows) / 4
    assert few.counts.sum() == pytest.approx(len(rows), rel=0.1)
    covers = [each.frame(camera.within(96)).weights().sum() for each in (few, every)]
    assert covers[0] == pytest.approx(covers[1], rel=0.2)


def test_rows_that_are_not_finite_are_left_out(room):
    gaussians = room.scene.gaussians
    means, log_scales = gaussians.means.copy(), gaussians.log_scales.copy()
    means[::50], log_scales[1::50], log_scales[2::50] = np.nan, np.inf, -np.inf
    scene = replace(room.scene, gaussians=replace(gaussians, means=means, log_scales=log_scales))
    few = Miniature.of(replace(room, scene=scene), None, 5000)
    assert len(few.rows) > 4000 and np.isfinite(few.points).all() and few.gaussians.usable.all()


def test_numbers_stand_on_their_segments_and_never_on_each_other():
    ids = np.repeat([[1, 0, 2]], 40, axis=1).repeat(30, axis=0)
    colour = np.zeros((30, 120, 3), np.float32)
    written = numbered_overlay(colour, ids)
    assert holds(written[:, :40], 1) and holds(written[:, 80:], 2)
    assert np.array_equal(written[:, 40:80], overlay(colour, ids)[:, 40:80])
    crowded = write_numbers(np.zeros((60, 60, 3), np.uint8), [(3, 30, 30), (4, 30, 30)])
    assert holds(crowded, 3) and holds(crowded, 4)
