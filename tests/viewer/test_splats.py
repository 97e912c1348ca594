from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from viewer_scenes import BALL, balls_result, six_balls

from intrinsic_gs_ns import Scene, segment
from intrinsic_gs_ns.editing import Session
from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.readers import read_scene
from intrinsic_gs_ns.viewer import compat, exporting, running, splats
from intrinsic_gs_ns.viewer.look import Look
from intrinsic_gs_ns.viewer.packing import inks_of, pack, repaint
from intrinsic_gs_ns.viewer.placement import Placement


class FakePage:
    """Stands in for viser, to count what is sent and what would be drawn."""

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

    def show(self, tint=0.5, **look):
        """How many splats were sent, and how many are drawn."""
        session, self.sent = self.session, 0
        self.display.show(Look(session.result, session.shown, session.selection.mask, tint, **look))
        return self.sent, sum(len(node.buffer) for node in self.nodes.values() if node.visible)


def test_a_toggle_sends_nothing_and_other_actions_send_only_what_changed(monkeypatch):
    page = FakePage(monkeypatch, six_balls())
    session = page.session
    assert page.show(tint=0) == (6 * BALL, 6 * BALL)
    for action, sent, drawn in [
        (lambda: session.toggle(1), 0, 2),
        (session.invert_visibility, 0, 4),
        (session.show_all, 0, 6),
        (lambda: session.set_granularity(-2), 4, 6),
        (lambda: session.select(4 * BALL), 1, 6),
        (session.solo, 0, 1),
        (session.show_all, 0, 6),
        (session.delete, 0, 5),
        (session.undo, 1, 6),
    ]:
        action()
        assert page.show(tint=0) == (sent * BALL, drawn * BALL)


def test_many_objects_share_nodes_and_still_toggle(monkeypatch):
    page = FakePage(monkeypatch, balls_result(700))
    page.show()
    assert len(page.nodes) < 640
    page.session.toggle(300)
    assert page.show() == (0, 699 * BALL)
    page.session.toggle(700)
    sent, drawn = page.show()
    assert sent <= 5 * BALL and drawn == 698 * BALL


def test_old_viser_plays_a_second_loop_without_splats(monkeypatch):
    monkeypatch.setattr(compat, "OLD_VISER", True)
    page = FakePage(monkeypatch, six_balls())
    loop = [page.show(time=time, playing=True) for time in (0, 1, 0, 1)]
    assert loop == [(sent * BALL, 6 * BALL) for sent in (6, 6, 0, 0)]
    assert page.show(time=1) == (6 * BALL, 6 * BALL) and len(page.nodes) == 3


def test_a_scene_too_large_for_a_browser_is_previewed_in_part_and_exported_whole(monkeypatch, tmp_path):
    monkeypatch.setattr(splats, "MOST_SPLATS", 100)
    page = FakePage(monkeypatch, six_balls().save(tmp_path))
    assert page.show() == (100, 100) and "100 of 300" in page.display.note
    exporting.save(page.session, exporting.EVERYTHING, None)
    assert len(read_scene(tmp_path / "exports/everything.ply").gaussians) == 300


def test_exports_follow_the_selection_and_overwrite_nothing(tmp_path):
    session = Session(six_balls().save(tmp_path))
    with pytest.raises(InputError, match="Click"):
        exporting.save(session, exporting.SELECTION, None)
    session.select(5 * BALL)
    session.delete()
    session.select(0)
    session.rename("../<b>x")
    session.select_part()
    session.toggle(2)
    means = session.result.scene.gaussians.means
    for scope, name, rows in [
        (exporting.SELECTION, "only-b-x.ply", slice(0, 2 * BALL)),
        (exporting.SELECTION, "only-b-x-2.ply", slice(0, 2 * BALL)),
        (exporting.COMPLEMENT, "without-b-x.ply", slice(2 * BALL, 5 * BALL)),
        (exporting.SHOWN, "all-shown.ply", slice(0, 4 * BALL)),
        (exporting.EVERYTHING, "everything.ply", slice(0, 5 * BALL)),
    ]:
        path = tmp_path / "exports" / name
        assert exporting.save(session, scope, None) == f"Saved {path}"
        assert np.array_equal(read_scene(path).gaussians.means, means[rows])
    assert len(session.result.edits) == 2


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
    packed = pack(tiny, placement)
    shapes = np.zeros((len(packed), 3, 3))
    shapes[(slice(None), *np.triu_indices(3))] = packed[:, 4:7].copy().view(np.float16)
    shapes = shapes.transpose(0, 2, 1) @ shapes if old else shapes + np.triu(shapes, 1).transpose(0, 2, 1)
    expected = placement.scale**2 * placement.rotation @ tiny.covariances() @ placement.rotation.T
    assert np.allclose(shapes, expected, atol=2e-3 * expected.max())
    heights = packed[:, 2].copy().view(np.float32)
    assert np.corrcoef(heights, -gaussians.means[:, 1])[0, 1] > 0.9999 and np.ptp(heights) > 1


def test_repainting_agrees_with_plain_mixing():
    random = np.random.default_rng(0)
    packed = random.integers(2**32, size=(100, 8), dtype=np.uint32)
    rows, colours, shares = random.permutation(100), random.random((100, 3)), np.linspace(0, 1, 100)
    painted = repaint(packed, rows, inks_of(colours, shares)).view(np.uint8)
    expected = packed[rows].view(np.uint8).astype(float)
    expected[:, 28:31] += (255 * colours - expected[:, 28:31]) * shares[:, None]
    assert np.abs(painted - expected)[:, 28:31].max() <= 2
    assert np.array_equal(np.delete(painted, [28, 29, 30], axis=1), np.delete(expected, [28, 29, 30], axis=1))


@pytest.mark.parametrize("count", [1, 3, 20])
def test_every_button_works_on_a_few_gaussians_with_a_broken_row(count, tmp_path):
    gaussians = six_balls().scene.gaussians.take(np.arange(count + 1))
    gaussians.means[0] = np.nan
    with running(segment(Scene(gaussians), output_dir=tmp_path), port=0) as panel:
        for name in ["Parent", "Part", "Split", "Merge", "Rename", "Solo", "Background", "Invert", "Save"]:
            panel.act(lambda: panel.session.select(1))
            panel.press(name, None)
        panel.act(lambda: panel.session.select_rows(np.ones(count + 1, bool)))
        for name, present in [("Delete", 0), ("Save", 0), ("Background", 0), ("Undo", count), ("Redo", 0)]:
            panel.press(name, None)
            assert panel.session.present.sum() == present
    assert len(list(tmp_path.glob("exports/*.ply"))) == 1
