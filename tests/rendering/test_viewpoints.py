from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from toy_scenes import UP, ball, box, discs, joined, moved, table_top

from intrinsic_gs_ns import read_scene
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.rendering.up import estimate_up
from intrinsic_gs_ns.rendering.viewpoints import virtual_cameras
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
        ("camera_brush.ply", [0, -1, 0]),
        ("angel_old.compressed.ply", [0, 1, 0]),
        ("bouquet_v3.spz", [0, 1, 0]),
    ],
)
def test_up_of_real_captures(shared, name, up):
    scene = read_scene(shared / "captures" / name)
    assert estimate_up(scene.gaussians, hint=scene.up_hint) @ up > (0.85 if "brush" in name else 0.999)


@pytest.mark.parametrize("centres", [[0], [-8, 8]])
def test_the_furniture_of_closed_rooms_is_seen(centres):
    centres = [np.array([x, 0, 1.25]) for x in centres]
    rooms = [box(centre, (6, 5, 2.5), GREY, 0.1, bottom=True) for centre in centres]
    ways = [(1, 1, -0.95), (-1, 0, -0.95)]
    gaussians, parts = joined(rooms + [box(c + way, (0.6, 0.6, 0.6), GREY) for c in centres for way in ways])
    weights = sum(open_frame(gaussians, camera).weights() for camera in virtual_cameras(gaussians, UP, 24))
    assert np.mean(weights[parts >= len(rooms)] > 0.5) > 0.9


def test_a_floor_that_holds_most_rows_is_not_taken_for_a_room():
    assert min(camera.position[2] for camera in virtual_cameras(table_top()[0].gaussians, UP, 12)) > 0.1


def test_cameras_stay_outside_a_hollow_box():
    positions = np.array(
        [camera.position for camera in virtual_cameras(box(np.zeros(3), (1, 1, 1), GREY), UP, 12)]
    )
    assert (np.abs(positions).max(axis=1) > 0.5).mean() > 0.7


def test_a_sky_sphere_changes_neither_bounds_nor_cameras():
    gaussians = table_top()[0].gaussians
    ways = Rotation.random(len(gaussians) // 3, random_state=0).apply(UP)
    skied = joined([gaussians, discs(240 * ways, ways, GREY, 10)])[0]
    assert robust_bounds(skied)[1] == pytest.approx(robust_bounds(gaussians)[1], rel=0.05)
    assert estimate_up(skied) @ UP > 0.99
    assert max(np.linalg.norm(camera.position) for camera in virtual_cameras(skied, UP, 48)) < 20


def test_a_hint_does_not_turn_over_a_scene_with_a_ground():
    assert estimate_up(table_top()[0].gaussians, hint=-UP) @ UP > 0.99


def test_a_thing_with_no_ground_stands_along_the_hint():
    assert abs(estimate_up(ball([0, 0, 0], 0.5, GREY), hint=np.array([1.0, 0, 0]))[0]) == 1


def test_bounds_ignore_far_outliers():
    gaussians = box(np.array([5, 0, 0]), (1, 1, 1), GREY, bottom=True)
    means = gaussians.means.copy()
    means[::50] *= 1e4
    centre, radius = robust_bounds(replace(gaussians, means=means))
    assert np.linalg.norm(centre - [5, 0, 0]) < 0.05 and 0.6 < radius < 0.9


def test_cameras_in_another_frame_do_not_overrule_a_weak_ground(shared):
    scene = read_scene(shared / "suite/lerf_ramen/model", data=shared / "suite/lerf_ramen/data")
    up, turn = estimate_up(scene.gaussians, scene.cameras), np.eye(4)
    turn[:3, :3] = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    turned = [replace(camera, world_to_camera=camera.world_to_camera @ turn) for camera in scene.cameras]
    assert estimate_up(scene.gaussians, turned) @ up > 0.99
