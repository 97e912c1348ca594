import numpy as np
from viewer_scenes import BALL, balls_in, six_balls

from intrinsic_gs_ns.editing.picking import in_rectangle, pick, ray_through
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.scene import Camera

RESULT = six_balls()
GAUSSIANS, BALLS = RESULT.scene.gaussians, RESULT.grouping.leaf_of_row + 1
EVERYTHING = np.ones(len(BALLS), bool)


def camera_at(*position):
    return Camera.looking_at(
        np.array(position), np.array([2.5, 0, 0]), np.eye(3)[2], fov=70, width=800, height=300
    )


def test_a_click_finds_the_object_that_is_drawn_there():
    camera = camera_at(-1.5, -1.0, 0.3)
    drawn = open_frame(GAUSSIANS, camera).label_map(BALLS)
    pixels = np.random.default_rng(0).permutation(np.argwhere(drawn))[:100]
    rays = [ray_through(camera, (x + 0.5) / 800, (y + 0.5) / 300) for y, x in pixels]
    picked = [BALLS[pick(GAUSSIANS, EVERYTHING, BALLS, camera.position, ray)] for ray in rays]
    assert picked == drawn[tuple(pixels.T)].tolist() and len(set(picked)) > 2
    assert pick(GAUSSIANS, EVERYTHING, BALLS, camera.position, ray_through(camera, 0.02, 0.02)) is None


def test_a_click_passes_through_what_is_hidden():
    origin, along = np.array([-3.0, 0, 0]), np.eye(3)[0]
    assert [pick(GAUSSIANS, hidden < BALLS, BALLS, origin, along) // BALL for hidden in range(3)] == [0, 1, 2]


def test_a_rectangle_holds_centres_and_only_those_near_the_selection():
    assert balls_in(in_rectangle(GAUSSIANS.means, camera_at(2.5, -6, 0), (0, 0, 0.5, 1), ~EVERYTHING)) == [
        0,
        1,
        2,
    ]
    assert balls_in(in_rectangle(GAUSSIANS.means, camera_at(-3.0, 0, 0), (0, 0, 1, 1), BALLS == 3)) == [2]
