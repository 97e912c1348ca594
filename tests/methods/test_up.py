from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from toy_scenes import UP, ball, discs, moved, table_top

from intrinsic_gs_ns import Scene, read_scene
from intrinsic_gs_ns.formats.comments import USUAL_UP
from intrinsic_gs_ns.methods.up import estimate_up, guess_up
from intrinsic_gs_ns.methods.up.cues import Sample, find_cues, seen_along, take_sample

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
    assert estimate_up(scene.gaussians, hint=scene.up_hint) @ up > (0.8 if "brush" in name else 0.999)


def test_a_hint_does_not_turn_over_a_scene_with_a_ground():
    assert estimate_up(table_top()[0].gaussians, hint=-UP) @ UP > 0.99


def test_a_thing_with_no_ground_stands_along_the_hint():
    ways = Rotation.random(3000, random_state=0).apply(UP)
    assert abs(estimate_up(discs(0.5 * ways, ways, GREY), hint=np.array([1.0, 0, 0]))[0]) == 1


def test_only_a_scene_that_looks_alike_from_two_sides_has_a_rival():
    ways = Rotation.random(3000, random_state=0).apply(UP)
    best, rival = guess_up(discs(0.5 * ways, ways, GREY), (), None)
    assert best.odds == 0 and -3 < rival.odds <= 0 and best.up @ rival.up < 0.8
    assert len(guess_up(table_top()[0].gaussians, (), None)) == 1


def test_cameras_in_another_frame_do_not_overrule_a_weak_ground(shared):
    scene = read_scene(shared / "suite/lerf_ramen/model", data=shared / "suite/lerf_ramen/data")
    up, turn = estimate_up(scene.gaussians, scene.cameras), np.eye(4)
    turn[:3, :3] = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    turned = [replace(camera, world_to_camera=camera.world_to_camera @ turn) for camera in scene.cameras]
    assert estimate_up(scene.gaussians, turned) @ up > 0.99


@pytest.mark.parametrize("seed", range(6))
def test_a_statue_stands_in_any_order_of_rows(shared, seed):
    gaussians = read_scene(shared / "captures/angel_old.compressed.ply").gaussians
    shuffled = gaussians.take(np.random.default_rng(seed).permutation(len(gaussians)))
    assert estimate_up(shuffled, hint=USUAL_UP)[1] > 0.999


@pytest.mark.parametrize("degrees", [3, 8, 14, 22, 45])
def test_a_tilted_scene_is_not_taken_to_stand_along_its_axis(degrees):
    turn = Rotation.from_euler("x", 90 + degrees, degrees=True)
    gaussians = moved(table_top()[0], turn.as_rotvec(), 1, np.zeros(3)).gaussians
    assert estimate_up(gaussians, hint=USUAL_UP) @ turn.apply(UP) > np.cos(np.radians(1))


def test_the_features_depend_on_neither_frame_nor_units():
    random, turn = np.random.default_rng(0), Rotation.random(random_state=0)
    gaussians, ups = table_top()[0].gaussians, Rotation.random(3, random_state=1).apply(UP)
    # No two neighbours may be equally near, and no two axes equally long.
    jittered = replace(
        gaussians,
        means=gaussians.means + random.normal(0, 0.01, (len(gaussians), 3)),
        log_scales=gaussians.log_scales + random.normal(0, 0.2, (len(gaussians), 3)),
    )
    sample = take_sample(jittered)
    turned = moved(Scene(sample.gaussians), turn.as_rotvec(), 50, np.ones(3)).gaussians
    other = Sample(turned, turn.apply(sample.points).astype("f4"))
    before, after = seen_along(find_cues(sample), ups), seen_along(find_cues(other), turn.apply(ups))
    assert np.mean(np.abs(before - after) > 0.01) < 0.001


@pytest.mark.parametrize("spread", [[0, 0, 0], [1, 0, 0], [1, 1, 0]])
def test_a_point_a_line_and_a_sheet_get_some_direction(spread):
    gaussians = ball([0, 0, 0], 0.5, GREY)
    assert np.linalg.norm(estimate_up(replace(gaussians, means=gaussians.means * spread))) == pytest.approx(1)
