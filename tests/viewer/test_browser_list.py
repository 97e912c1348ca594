"""A page of its own, with hundreds of objects."""

from unittest import mock

import numpy as np
import pytest

pytest.importorskip("playwright")
from viewer_page import CHROMIUM, open_page
from viewer_scenes import balls_result

from intrinsic_gs_ns.viewer import running, splats


@pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")
def test_a_long_list_can_be_searched_and_a_plain_drag_only_orbits():
    with (
        mock.patch.object(splats, "MOST_SPLATS", 1000),
        running(balls_result(500), port=0) as panel,
        open_page(panel.server.get_port(), width=640, height=240) as page,
    ):
        page.until(lambda: page.row_count() == 400)
        assert page.message().startswith("Drawing 1,000 of 25,000")
        page.page.locator(".igs-filter").fill("OBJECT 45")
        page.until(lambda: page.row_count() == 11)
        page.click(page.row(450))
        page.until(lambda: page.status() == "object 450: 50 Gaussians")
        page.toggle(451)
        page.until(lambda: np.array_equal(panel.session.hidden, panel.session.rows_of(451)))

        (client,) = panel.server.get_clients().values()
        position = client.camera.position
        page.point(0.3, 0.5, to=(0.6, 0.5))
        page.until(lambda: np.linalg.norm(client.camera.position - position) > 1)
        assert page.status() == "object 450: 50 Gaussians" and page.errors == []
