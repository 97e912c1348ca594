import base64
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from viewer_scenes import BALL, Rising, balls_result, six_balls

from intrinsic_gs_ns.editing import Session
from intrinsic_gs_ns.result.palette import HIGHLIGHT, palette
from intrinsic_gs_ns.viewer import compat, splats
from intrinsic_gs_ns.viewer.look import Look
from intrinsic_gs_ns.viewer.placement import Placement


class FakePage:
    """Stands in for viser and for `page/paint.js`."""

    def __init__(self, monkeypatch, result):
        self.nodes, self.sent = {}, 0
        monkeypatch.setattr(compat, "send_splats", self._send)
        monkeypatch.setattr(compat, "remove_splats", lambda server, handle: self.nodes.pop(id(handle)))
        self.session = Session(result)
        self.display = splats.BrowserSplats(None, result)

    def _send(self, server, buffer, handle):
        self.sent += len(buffer)
        handle = handle or SimpleNamespace(visible=True)
        handle.buffer, self.nodes[id(handle)] = buffer, handle
        return handle

    def show(self, **look):
        """How many splats were sent, and how many are in visible nodes."""
        session, self.sent = self.session, 0
        told = self.display.show(Look(session.result, session.shown, session.selected, 0.9, **look))
        self.runs = np.frombuffer(base64.b64decode(told["inks"]), "<u4").reshape(-1, 2)
        return self.sent, sum(len(node.buffer) for node in self.nodes.values() if node.visible)

    def inks(self):
        """(N, 4) RGBA for each row."""
        ends, inks = self.runs.T
        in_splat_order = np.repeat(inks, np.diff(ends.astype(int), prepend=0)).view(np.uint8).reshape(-1, 4)
        return in_splat_order[np.argsort(self.display.rows)]


def test_splats_travel_once_and_each_row_gets_its_ink(monkeypatch):
    page = FakePage(monkeypatch, six_balls())
    session = page.session
    assert page.show() == (6 * BALL, 6 * BALL)
    for action in [
        lambda: session.toggle(1),
        session.invert_visibility,
        session.show_all,
        lambda: session.set_granularity(-2),
        lambda: session.select_rows(np.arange(6 * BALL) % 3 == 0),
        session.delete,
        session.undo,
    ]:
        action()
        assert page.show()[0] == 0
        inks, shown = page.inks(), session.shown
        colours = np.where(session.selected[:, None], HIGHLIGHT, palette(9)[session.result.labels])
        assert np.array_equal(inks[:, 3] < 255, shown) and np.array_equal(inks[shown, :3], colours[shown])


def test_each_segment_of_any_hierarchy_is_one_run_at_every_granularity(monkeypatch):
    random, roots, merges = np.random.default_rng(0), list(range(60)), []
    while len(roots) > 3:
        merges.append([roots.pop(random.integers(len(roots))) for _ in range(2)])
        roots.append(59 + len(merges))
    page = FakePage(monkeypatch, balls_result(60, merges, np.linspace(-4, 4, len(merges))))
    for granularity in (-4, -1.5, 0, 2, 4):
        page.session.set_granularity(granularity)
        page.show()
        assert len(page.runs) == len(page.session.result.objects)


def test_old_viser_plays_a_second_loop_without_splats(monkeypatch):
    monkeypatch.setattr(compat, "OLD_VISER", True)
    still = six_balls()
    page = FakePage(monkeypatch, replace(still, scene=replace(still.scene, motion=Rising())))
    loop = [page.show(time=time, playing=True) for time in (0, 1, 0, 1)]
    assert loop == [(sent * BALL, 6 * BALL) for sent in (6, 6, 0, 0)]
    assert page.show(time=1) == (0, 6 * BALL) and len(page.nodes) == 1


def test_a_scene_too_large_for_a_browser_is_previewed_in_part(monkeypatch):
    monkeypatch.setattr(splats, "MOST_SPLATS", 100)
    page = FakePage(monkeypatch, six_balls())
    assert page.show() == (100, 100) and "100 of 300" in page.display.note


@pytest.mark.parametrize("old", [False, True])
def test_packing_keeps_the_shapes_of_a_tiny_distant_scene(monkeypatch, old):
    monkeypatch.setattr(compat, "OLD_VISER", old)
    gaussians = six_balls().scene.gaussians
    tiny = replace(
        gaussians,
        means=gaussians.means.astype("f8") * 1e-4 + 1e4,
        log_scales=gaussians.log_scales + np.log(1e-4),
    )
    placement = Placement.upright(tiny, np.array([0.0, -1.0, 0.0]))
    packed = splats.pack(tiny, placement, takes_ink=True)
    shapes = np.zeros((len(packed), 3, 3))
    shapes[(slice(None), *np.triu_indices(3))] = packed[:, 4:7].copy().view(np.float16)
    shapes = shapes.transpose(0, 2, 1) @ shapes if old else shapes + np.triu(shapes, 1).transpose(0, 2, 1)
    expected = placement.scale**2 * placement.rotation @ tiny.covariances() @ placement.rotation.T
    assert np.allclose(shapes, expected, atol=2e-3 * expected.max())
    heights = packed[:, 2].copy().view(np.float32)
    assert np.corrcoef(heights, -gaussians.means[:, 1])[0, 1] > 0.9999 and np.ptp(heights) > 1
