from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from toy_scenes import UP, box, discs, joined, moved, orbit, table_top

from intrinsic_gs_ns import read_scene
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.rendering.up import estimate_up
from intrinsic_gs_ns.rendering.viewpoints import showcase_cameras, spread_cameras, virtual_cameras
from intrinsic_gs_ns.scene.framing import robust_bounds

GREY = (0.5, 0.5, 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_up_is_found_in_any_frame_without_cameras(seed):
    turn = Rotation.random(random_state=seed)
    assert (
        estimate_up(moved(table_top()[0], turn.as_rotvec(), 3, np.ones(3)).gaussians) @ turn.apply(UP) > 0.99
    )


def test_cameras_on_one_side_do_not_tilt_up():
    scene, _ = table_top()
    assert -scene.cameras[1].world_to_camera[1, :3] @ UP < 0.8
    assert estimate_up(scene.gaussians, scene.cameras[1:2]) @ UP > 0.99


@pytest.mark.parametrize(
    ("name", "up"),
    [
        ("flat.sog", UP),
        ("bonsai.sog", [0, -1, 0]),
        ("card_box.splat", [0, -1, 0]),
        ("guitar.compressed.ply", [0, -1, 0]),
        ("bouquet_v3.spz", [0, 1, 0]),
    ],
)
def test_up_of_real_captures(shared, name, up):
    assert estimate_up(read_scene(shared / "captures" / name).gaussians) @ up > 0.999


def test_cameras_stay_inside_a_furnished_room():
    room = box(np.array([0, 0, 1.25]), (6, 5, 2.5), GREY, 0.1, bottom=True)
    furniture = [box(np.array([x, y, 0.3]), (0.6, 0.6, 0.6), GREY) for x, y in [(-2, 1), (1, -1), (2, 1.5)]]
    positions = np.array(
        [camera.position for camera in virtual_cameras(joined([room, *furniture])[0], UP, 12)]
    )
    assert (np.abs(positions - [0, 0, 1.25]) < [3, 2.5, 1.25]).all(axis=1).mean() > 0.9


def test_cameras_stay_indoors_where_two_rooms_lie_apart():
    centres = np.array([[-8, 0, 1.25], [8, 0, 1.25]])
    rooms = [box(centre, (6, 5, 2.5), GREY, 0.1, bottom=True) for centre in centres]
    furniture = [
        box(centre + way, (0.6, 0.6, 0.6), GREY)
        for centre in centres
        for way in [(1, 1, -0.95), (-1, 0, -0.95)]
    ]
    positions = np.array(
        [camera.position for camera in virtual_cameras(joined(rooms + furniture)[0], UP, 12)]
    )
    assert (np.abs(positions[:, None] - centres) < [3, 2.5, 1.25]).all(axis=2).any(axis=1).mean() > 0.9


def test_a_floor_that_holds_most_rows_is_not_taken_for_a_room():
    assert min(camera.position[2] for camera in virtual_cameras(table_top()[0].gaussians, UP, 12)) > 0.1


def test_cameras_stay_outside_a_hollow_box():
    positions = np.array(
        [camera.position for camera in virtual_cameras(box(np.zeros(3), (1, 1, 1), GREY), UP, 12)]
    )
    assert (np.abs(positions).max(axis=1) > 0.5).mean() > 0.7


def test_a_showcase_of_a_lone_object_shows_all_of_it():
    gaussians = box(np.zeros(3), (1, 0.5, 1.5), GREY)
    for camera in showcase_cameras(gaussians, UP, 3):
        shown = open_frame(gaussians, camera).depth() > 0
        assert shown.mean() > 0.03 and shown.sum() == shown[1:-1, 1:-1].sum()


def test_a_sky_sphere_changes_neither_bounds_nor_cameras():
    gaussians = table_top()[0].gaussians
    ways = Rotation.random(len(gaussians) // 3, random_state=0).apply(UP)
    skied = joined([gaussians, discs(240 * ways, ways, GREY, 10)])[0]
    assert robust_bounds(skied)[1] == pytest.approx(robust_bounds(gaussians)[1], rel=0.05)
    assert estimate_up(skied) @ UP > 0.99
    assert max(np.linalg.norm(camera.position) for camera in virtual_cameras(skied, UP, 48)) < 20


def test_spread_cameras_are_far_apart_and_never_repeat():
    ring = orbit(12)
    assert spread_cameras(ring, 2)[1] in ring[5:8]
    assert len(spread_cameras(ring * 3, 30)) == 12


def test_bounds_ignore_far_outliers():
    gaussians = box(np.array([5, 0, 0]), (1, 1, 1), GREY, bottom=True)
    means = gaussians.means.copy()
    means[::50] *= 1e4
    centre, radius = robust_bounds(replace(gaussians, means=means))
    assert np.linalg.norm(centre - [5, 0, 0]) < 0.05 and 0.6 < radius < 0.9
