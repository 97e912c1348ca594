from dataclasses import replace

import numpy as np
from toy_scenes import ball, box, discs, joined, table_top

from intrinsic_gs_ns import segment
from intrinsic_gs_ns.methods.haze import find_haze, find_volume

RED = (0.8, 0.1, 0.1)


def faint(centres, size):
    blobs = discs(np.array(centres, float), np.tile([0.0, 0, 1], (len(centres), 1)), RED)
    return replace(
        blobs, log_scales=blobs.log_scales * 0 + np.log(size), opacity_logits=np.full(len(centres), -2.0)
    )


def test_smears_and_strays_are_haze_but_the_body_and_its_filling_are_not():
    parts = [
        box(np.zeros(3), (1, 1, 1), RED),
        faint([[0, 0, 0]], 0.2),
        faint([[0.4, 0, 0]], 1),
        faint([[0, 3, 0]], 0.01),
    ]
    gaussians, part = joined(parts)
    assert np.array_equal(find_haze(gaussians, None), part >= 2)


def test_haze_between_the_arms_of_a_concave_thing_is_found():
    arms = [box(np.array([0.5, 0, 0]), (1, 0.1, 0.1), RED), box(np.array([0, 0.5, 0]), (0.1, 1, 0.1), RED)]
    gaussians, part = joined([*arms, faint([[0.45, 0.45, 0]], 0.05)])
    assert np.array_equal(find_haze(gaussians, None), part == 2)


def test_a_volume_holds_the_inside_of_a_shell():
    shell = ball([1, 2, 3], 0.5, RED)
    volume = find_volume(shell, np.arange(len(shell)), shell.opacities)
    points = np.random.default_rng(0).uniform(-0.9, 0.9, (2000, 3))
    radii, held = np.linalg.norm(points, axis=1), volume.holds(points + np.array([1, 2, 3]))
    assert held[radii < 0.45].all() and not held[radii > 0.65].any()


def test_a_small_thing_that_the_user_merged_in_is_no_haze():
    result = segment(table_top()[0])
    ids = [entry.id for entry in result.objects if entry.kind == "object"]
    merged = result.merge(ids)
    assert np.array_equal(merged.haze(), result.haze()) and merged.haze().mean() < 0.01
