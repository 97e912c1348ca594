import importlib
from pathlib import Path

import numpy as np
import pytest
from viewer_scenes import six_balls

from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.scene import Camera


@pytest.mark.parametrize(("balls", "clicks"), [([4], 1), ([4, 5], 2), ([0], 2), ([0, 5], 3), ([], 11)])
def test_the_simulated_user_needs_the_clicks_that_a_person_would(monkeypatch, balls, clicks):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "benchmarks")
    result, centre = six_balls(), np.array([2.5, 0, 0])
    camera = Camera.looking_at(centre - [0, 8, 0], centre, np.eye(3)[2], fov=50, width=300, height=60)
    frame = open_frame(result.scene.gaussians, camera)
    truth = frame.label_map(np.isin(result.grouping.leaf_of_row, balls).astype(np.int32)) > 0
    truth[0, 0] = True  # nothing is drawn there
    assert importlib.import_module("clicks").count_clicks(result, [frame], [truth], 0.9)[0] == clicks
