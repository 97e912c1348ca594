from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from toy_scenes import UP, box, discs, joined, table_top

from intrinsic_gs_ns.methods.up import estimate_up
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.rendering.viewpoints import virtual_cameras
from intrinsic_gs_ns.scene.framing import robust_bounds

GREY = (0.5, 0.5, 0.5)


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


def test_bounds_ignore_far_outliers():
    gaussians = box(np.array([5, 0, 0]), (1, 1, 1), GREY, bottom=True)
    means = gaussians.means.copy()
    means[::50] *= 1e4
    centre, radius = robust_bounds(replace(gaussians, means=means))
    assert np.linalg.norm(centre - [5, 0, 0]) < 0.05 and 0.6 < radius < 0.9
