import errno
import io
import tempfile
from dataclasses import replace

import numpy as np
import pytest
from toy_scenes import UP, Sliding, ball, box, discs, floor, ious, joined, moved, orbit, table_top

from intrinsic_gs_ns import DEMO, DefaultSettings, InputError, evaluate, read_scene, segment
from intrinsic_gs_ns.methods.default import evidence, observe
from intrinsic_gs_ns.methods.up import Guess
from intrinsic_gs_ns.scene import Camera, Scene

RED = (0.8, 0.1, 0.1)


@pytest.fixture(scope="module")
def still_life():
    scene, truth = table_top()
    return segment(scene), truth


def entry_of(result, rows):
    return next(entry for entry in result.objects if entry.id == np.bincount(result.labels[rows]).argmax())


def test_touching_things_come_apart_and_the_floor_is_one_background_surface(still_life):
    result, truth = still_life
    assert ious(result.labels, truth).min() > 0.75
    assert [entry_of(result, truth == part).kind for part in range(4)] == ["background", *["object"] * 3]
    assert result.labels.min() > 0 and len(result.objects) < 10
    assert result.grouping.up @ UP > 0.99


def test_where_up_is_in_doubt_the_way_that_gives_whole_things_wins(still_life, monkeypatch):
    monkeypatch.setattr(evidence, "guess_up", lambda *_: [Guess(-UP), Guess(UP, -1.0)])
    result, truth = segment(still_life[0].scene), still_life[1]
    assert np.array_equal(result.grouping.up, UP) and ious(result.labels, truth).min() > 0.75


def test_a_bare_room_that_may_be_on_its_side_is_stood_upright(shared, monkeypatch):
    side, up = np.array([0.0, 0, 1]), np.array([0.0, -1, 0])
    monkeypatch.setattr(evidence, "guess_up", lambda *_: [Guess(side), Guess(up, -1.0)])
    assert np.array_equal(segment(shared / "real/lab_room/scene.sog").grouping.up, up)


def test_views_that_wait_on_disk_give_the_same_result(still_life, monkeypatch):
    monkeypatch.setattr(observe, "_VIEWS_IN_MEMORY", 3)
    assert np.array_equal(
        segment(still_life[0].scene).grouping.leaf_of_row, still_life[0].grouping.leaf_of_row
    )


def test_a_full_temporary_folder_is_named(still_life, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(observe, "_VIEWS_IN_MEMORY", 3)
    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(OSError, match=r"No space left.*TMPDIR"):
        segment(still_life[0].scene)


def test_levels_nest_and_a_stack_is_a_group_before_it_joins_the_floor(still_life):
    result, truth = still_life
    levels = [result.at(granularity) for granularity in np.arange(-4, 4.1, 0.25)]
    for finer, coarser in zip(levels, levels[1:], strict=False):  # noqa: RUF007
        assert len(np.unique(np.c_[finer.labels, coarser.labels], axis=0)) == len(finer.objects)
    assert len(levels[0].objects) > 100
    assert max(ious(level.labels, truth.clip(0, 2))[2] for level in levels) > 0.85


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0.0), (300.0, 5e6)])
def test_the_frame_does_not_matter(bare, scale, shift):
    scene, truth = table_top()
    result = segment(
        moved(replace(scene, cameras=()) if bare else scene, [2, -1, 0.5], scale, np.full(3, shift))
    )
    assert ious(result.labels, truth).mean() > 0.75


def test_a_closed_room_is_background_and_what_stands_in_it_comes_apart():
    room = box(np.array([0, 0, 1.25]), (6, 6, 2.5), (0.7, 0.7, 0.6), 0.06, bottom=True)
    pier = box(np.array([0.6, 0, 1.25]), (0.7, 0.7, 2.5), (0.1, 0.3, 0.8))
    gaussians, truth = joined([room, pier, box(np.array([-0.8, 0, 0.35]), (0.7, 0.7, 0.7), RED)])
    cameras = [
        Camera.looking_at(c.position * [1, 1, 0.6], UP, UP, fov=80, width=400, height=300) for c in orbit()
    ]
    result = segment(Scene(gaussians, tuple(cameras)))
    assert ious(result.labels, truth)[1:].min() > 0.7
    assert [entry_of(result, truth == part).kind for part in (0, 2)] == ["background", "object"]


def test_a_sky_sphere_is_in_no_object():
    scene, truth = table_top()
    sky = ball([0, 0, 0], 0.6, RED).means / 0.6
    colours = np.random.default_rng(0).random((4, 3))[(sky[:, :2] > 0) @ [1, 2]]
    result = segment(Scene(joined([scene.gaussians, discs(240 * sky, sky, colours, 12)])[0]))
    truth = np.r_[truth, np.full(len(sky), 4)]
    assert ious(result.labels, truth)[1:4].min() > 0.75
    assert not np.isin(result.labels[truth == 4], [o.id for o in result.objects if o.kind == "object"]).any()


def test_far_outliers_stretch_no_object():
    gaussians = ball([0, 0, 0], 0.3, RED)
    means = gaussians.means.copy()
    means[::50] *= 1e4
    result = segment(Scene(replace(gaussians, means=means)))
    assert max(np.abs(entry.bounds).max() for entry in result.objects if entry.kind == "object") < 0.35
    assert result.labels.min() > 0 and entry_of(result, slice(None, None, 50)).kind != "object"


def test_the_thread_count_does_not_matter(still_life, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    assert np.array_equal(segment(table_top()[0]).labels, still_life[0].labels)


def test_motion_splits_twins_that_touch():
    twins = [box(np.array([x, 0, 0.15]), (0.3, 0.3, 0.3), RED) for x in (-0.15, 0.15)]
    gaussians, truth = joined([floor(), *twins])
    scene = Scene(gaussians, orbit(), Sliding(np.array([[0, 0, 0], [0, 1, 0], [0, -1, 0]])[truth]))
    result = segment(scene)
    assert ious(result.labels, truth).min() > 0.8
    assert [entry_of(result, truth == part).moving for part in range(3)] == [False, True, True]
    assert ious(segment(scene, preset=DefaultSettings(motion=False)).labels, truth)[1:].max() < 0.65


def test_motion_rejoins_a_body_on_both_sides_of_an_occluder():
    ends = joined([ball([x, 0, 0.4], 0.15, RED) for x in (-0.5, 0.5)])[0]
    gaussians, truth = joined([floor(), ends, box(np.array([0, 0, 0.3]), (0.3, 0.6, 0.6), (0.1, 0.3, 0.8))])
    scene = Scene(gaussians, orbit(), Sliding(np.outer(truth == 1, [0.2, 0.8, 0])))
    assert ious(segment(scene).labels, truth)[1] > 0.95
    assert ious(segment(scene, preset=DefaultSettings(motion=False)).labels, truth)[1] < 0.6


def test_a_field_that_only_jitters_moves_nothing(still_life):
    scene, truth = table_top()
    noise = np.random.default_rng(0).normal(0, 0.08, (len(truth), 3))
    result = segment(replace(scene, motion=Sliding(noise)))
    assert not any(entry_of(result, truth == part).moving for part in range(4))
    assert ious(result.labels, truth).mean() > ious(still_life[0].labels, truth).mean() - 0.05


def test_the_floor_under_a_moving_box_stays_with_the_floor():
    gaussians, truth = joined([floor(), box(np.array([0, 0, 0.16]), (0.45, 0.45, 0.3), RED)])
    result = segment(Scene(gaussians, orbit(), Sliding(np.outer(truth == 1, [1.5, 0, 0]))))
    covered = (truth == 0) & (np.abs(gaussians.means[:, :2]).max(axis=1) < 0.2)
    assert np.mean(result.labels[covered] == entry_of(result, truth == 1).id) < 0.1


def test_gaussians_that_show_only_late_join_what_they_appear_on():
    late = ball([0.8, 0, 0.2], 0.21, RED)
    gaussians, truth = joined([floor(), ball([0, 0, 0.2], 0.2, RED), late])

    class Fading(Sliding):
        def pose(self, canonical, rows, time, device):
            logits = np.where((truth[rows] == 2) & (time < 0.95), -20, canonical.opacity_logits)
            return replace(super().pose(canonical, rows, time, device), opacity_logits=logits)

    result = segment(Scene(gaussians, orbit(), Fading(np.outer(truth == 1, [1.6, 0, 0]))))
    assert np.mean(result.labels[truth == 2] == entry_of(result, truth == 1).id) > 0.9


@pytest.mark.parametrize("count", [1, 3, 20])
def test_tiny_scenes_get_a_label_for_each_row(count):
    assert segment(Scene(table_top()[0].gaussians.take(np.arange(count)))).labels.min() > 0


def test_a_scene_that_shows_nothing_is_one_group_of_floaters():
    gaussians = ball([0, 0, 0], 0.2, RED)
    result = segment(Scene(replace(gaussians, opacity_logits=np.full(len(gaussians), -12.0))))
    assert [(entry.kind, entry.size) for entry in result.objects] == [("floater", len(gaussians))]


@pytest.mark.parametrize("fault", ["one", "shifted", "turned", "far", "facing away"])
def test_bad_cameras_do_no_harm(fault):
    scene, truth = table_top()
    cameras = {
        "one": scene.cameras[:1],
        "shifted": moved(scene, [0, 0, 0], 1, np.array([4, 0, -3])).cameras,
        "turned": moved(scene, [np.pi / 2, 0, 0], 1, np.zeros(3)).cameras,
        "far": moved(scene, [0, 0, 0], 500, np.zeros(3)).cameras,
        "facing away": [
            replace(c, world_to_camera=np.diag([-1, 1, -1, 1]) @ c.world_to_camera) for c in orbit()
        ],
    }[fault]
    result = segment(replace(scene, cameras=tuple(cameras)))
    assert result.up @ UP > 0.99 and ious(result.labels, truth).min() > 0.75


def test_copies_far_apart_are_each_segmented_as_one_is():
    scene, truth = table_top()
    copies = [
        moved(scene, [0, 0, 0], 1, np.array([9.0 * x, 9.0 * y, 0])).gaussians
        for x in range(3)
        for y in (0, 1)
    ]
    labels = segment(Scene(joined(copies)[0])).labels.reshape(len(copies), -1)
    assert np.mean([ious(copy, truth) for copy in labels]) > 0.8


@pytest.mark.parametrize("count", [2500, 25_000])
def test_rows_at_one_point_are_labelled(count):
    assert segment(Scene(ball([1, 2, 3], 0.2, RED).take(np.zeros(count, int)))).labels.min() > 0


def test_a_view_count_out_of_range_is_refused():
    with pytest.raises(InputError, match="views"):
        DefaultSettings(views=0)


def test_the_demo_gives_its_six_toys():
    result = segment(DEMO)
    assert evaluate(result, DEMO / "instances").miou > 0.9
    assert 6 <= sum(entry.kind == "object" for entry in result.objects) < 15


def test_the_bonsai_is_one_object(shared):
    scene = read_scene(shared / "captures" / "bonsai.sog")
    assert ious(segment(scene).labels, (scene.gaussians.means[:, 1] < 1.03).astype(int))[1] > 0.9
