"""A row of balls in headless Chromium, worked as a user works it. The tests share one page."""

from dataclasses import replace

import numpy as np
import pytest
from viewer_page import CHROMIUM, changed_share, open_page
from viewer_scenes import BALL, Rising, balls_in, balls_result, six_balls

from intrinsic_gs_ns import load_result, read_scene
from intrinsic_gs_ns.result.palette import HIGHLIGHT
from intrinsic_gs_ns.viewer import running, splats
from intrinsic_gs_ns.viewer.placement import Viewpoint

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")
FRONT = Viewpoint(np.array([2.5, -7, 0]), np.array([2.5, 0, 0]), np.array([0.0, 0, 1]), np.radians(50))
BURST = """(steps) => {
  const canvas = document.querySelector("canvas[data-engine]");
  const busy = (ms) => { for (const end = performance.now() + ms; performance.now() < end; ); };
  for (const step of steps) {
    if (step.key) document.body.dispatchEvent(new KeyboardEvent("keydown", { ...step, bubbles: true }));
    for (const type of step.key ? [] : ["pointerdown", "pointerup"]) {
      const event = new PointerEvent(type, { ...step, isPrimary: true, pointerId: 1, bubbles: true });
      canvas.dispatchEvent(event);
    }
    busy(100);
  }
}"""
"""The page draws no frame and runs no timer from the first step to the last."""


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    with running(six_balls().save(tmp_path_factory.mktemp("balls")), port=0) as panel:
        yield panel


@pytest.fixture(scope="module")
def shared_page(panel):
    with open_page(panel.server.get_port(), width=640, height=310) as page:
        face_the_balls(page, panel)
        yield page
        assert page.errors == [] and page.foreign_requests == []


@pytest.fixture
def page(shared_page, panel):
    yield shared_page
    shared_page.page.evaluate("document.activeElement.blur()")
    shared_page.page.keyboard.press("Escape")
    shared_page.press("All")
    shared_page.type("granularity", 0)
    shared_page.settle()
    while panel.session.result.edits:
        shared_page.press("Undo")
        shared_page.settle()


def face_the_balls(page, panel):
    page.until(page.row_count)
    page.settled_pixels()
    (client,) = panel.server.get_clients().values()
    panel.display.placement.aim(client, FRONT)
    page.until(lambda: all(colour_of(page.pixels(), ball).sum() > 150 for ball in (0, 5)))
    page.settled_pixels()


def spot(ball, height=0.0):
    """Where `FRONT` shows a ball on a square canvas."""
    reach = 2 * 7 * np.tan(FRONT.fov / 2)
    return 0.5 + (ball - 2.5) / reach, 0.5 - height / reach


def colour_of(pixels, ball, height=0.0):
    x, y = (round(share * len(pixels)) for share in spot(ball, height))
    return pixels[y - 2 : y + 3, x - 2 : x + 3].mean(axis=(0, 1))


def is_yellow(pixels, ball, height=0.0):
    return np.abs(colour_of(pixels, ball, height) - HIGHLIGHT).max() < 45


def at(page, ball):
    box, (x, y) = page.canvas(), spot(ball)
    return {"clientX": box["x"] + x * box["width"], "clientY": box["y"] + y * box["height"]}


def test_toggles_clicks_and_granularity_repaint_the_picture(page):
    before = page.pixels()
    page.toggle(2)
    page.until(lambda: colour_of(page.pixels(), 4).sum() < 120)
    assert np.allclose(colour_of(page.pixels(), 3), colour_of(before, 3), atol=20)
    page.toggle(2)
    page.type("granularity", -4)
    page.until(lambda: page.row_count() == 6 and changed_share(before, page.pixels()) > 0.004)
    page.point(*spot(1))
    page.until(lambda: is_yellow(page.pixels(), 1))
    assert not is_yellow(page.pixels(), 2) and "intrinsic-gs-ns" in page.page.title()
    page.until(lambda: "data:image" in page.row(1).locator(".igs-thumbnail").get_attribute("style"))


def test_the_list_scrolls_to_the_clicked_object(page):
    page.type("granularity", -4)
    for ball in (5, 0):
        page.point(*spot(ball))
        page.settle()
        row, frame = (page.page.locator(name).bounding_box() for name in (".igs-selected", ".igs-list"))
        assert frame["y"] <= row["y"] <= frame["y"] + frame["height"] - row["height"]


def test_what_is_done_while_the_link_is_down_follows_once_it_is_back(page, panel):
    if not hasattr(link := panel.server._websock_server, "disconnect_all_clients"):
        pytest.skip("this viser cannot drop its connections")
    (old,) = panel.server.get_clients()
    link.disconnect_all_clients()
    page.until(lambda: old not in panel.server.get_clients())
    page.click(page.row(2))
    page.press("Delete")
    page.settle()
    assert len(panel.session.result.edits) == 1 and balls_in(~panel.session.present) == [4]
    face_the_balls(page, panel)
    assert colour_of(page.pixels(), 4).sum() < 120


def test_a_burst_during_a_stalled_frame_is_carried_out_whole_and_in_order(page, panel):
    page.type("granularity", -4)
    page.settle()
    steps = [at(page, 0), at(page, 1), {"key": "Delete"}]
    for ball in (2, 3, 5):
        steps += [at(page, ball), {"key": "Backspace"}]
    page.page.evaluate(BURST, steps)
    page.settle()
    assert balls_in(load_result(panel.session.result.folder).edited.deleted) == [1, 2, 3, 5]
    page.page.evaluate(BURST, 4 * [{"key": "z", "ctrlKey": True}])
    page.settle()
    assert not load_result(panel.session.result.folder).edited.deleted.any()


def test_a_double_click_makes_one_edit_or_one_file(page, panel):
    page.click(page.row(1))
    for name in ("Split", "Save"):
        page.button(name).evaluate("button => { button.click(); button.click(); }")
    page.until(lambda: page.message().startswith("Saved"))
    panel._exporter.submit(lambda: None).result()
    assert len(panel.session.result.edits) == 1
    assert len(list(panel.session.result.folder.glob("exports/*"))) == 1


def test_the_name_box_follows_the_selection_and_names_stay_text(page, panel):
    page.click(page.row(1))
    page.type("name", "../<b>x{1}")
    page.page.keyboard.press("Enter")
    page.until(lambda: page.status().startswith("../<b>x{1}:"))
    assert "../<b>x{1}" in page.message() and not page.page.locator(".igs b").count()
    for label, name, kind in [(3, "", "background"), (1, "../<b>x{1}", "object")]:
        page.click(page.row(label))
        page.settle()
        assert (page.field("name").input_value(), page.field("kind").input_value()) == (name, kind)
    page.field("kind").focus()
    page.choose("kind", "floater")
    page.settle()
    assert load_result(panel.session.result.folder).objects[0].kind == "floater"
    page.page.keyboard.press("Escape")  # with the dropdown still in focus
    page.until(lambda: page.status() == "Nothing selected")


def test_a_box_takes_gaussians_out_and_leaves_the_camera_alone(page, panel):
    page.point(*spot(0))
    (client,) = panel.server.get_clients().values()
    position = client.camera.position
    page.point(*spot(2.5, 1), key="Alt", to=spot(3.5, -1))
    page.until(lambda: page.row_count() == 4)
    assert balls_in(panel.session.selected) == [0, 1, 2]
    assert np.allclose(client.camera.position, position, atol=0.01)


def test_in_a_4d_scene_the_picture_clicks_and_a_download_follow_the_time(tmp_path, browser_of):
    still = six_balls()
    result = replace(still, scene=replace(still.scene, motion=Rising()))
    with running(result, port=0) as panel, browser_of(panel, width=640, height=310) as page:
        face_the_balls(page, panel)
        page.type("time", 1)
        page.until(lambda: colour_of(page.pixels(), 4, height=1).sum() > 150)
        page.point(*spot(4, height=1))
        page.until(lambda: is_yellow(page.pixels(), 4, height=1))
        page.field("exact").evaluate("box => box.click()")
        with page.page.expect_download() as download:
            page.press("Download")
        assert download.value.suggested_filename == "only-object-2-t1.ply"
        download.value.save_as(tmp_path / "ball.ply")
        posed = result.scene.at(1).means[4 * BALL : 5 * BALL]
        assert np.allclose(read_scene(tmp_path / "ball.ply").gaussians.means, posed)

        page.until(lambda: page.message().startswith("Sent"))
        page.click(page.field("play"))
        page.until(lambda: 0.1 < float(page.field("time").input_value()) < 1)
        page.click(page.field("play"))
        page.type("time", 0)
        page.until(lambda: is_yellow(page.pixels(), 4, height=-1))
        assert page.message().startswith("Sent") and page.errors == []


def test_on_a_phone_a_long_list_stands_below_the_scene_and_can_be_searched(monkeypatch, browser_of):
    monkeypatch.setattr(splats, "MOST_SPLATS", 500)
    with running(balls_result(500), port=0) as panel, browser_of(panel, width=320, height=560) as page:
        page.until(lambda: page.row_count() == 400)
        assert page.message().startswith("Drawing 500 of 25,000")
        page.until(lambda: page.canvas()["height"] <= page.page.locator(".igs").bounding_box()["y"])
        page.type("search", "sofa")
        page.until(lambda: page.page.locator(".igs-note").text_content() == 'No name has "sofa".')
        page.type("search", "OBJECT 45")
        page.until(lambda: page.row_count() == 11)
        page.click(page.row(450))
        page.toggle(451)
        page.until(lambda: np.array_equal(panel.session.hidden, panel.session.rows_of(451)))

        (client,) = panel.server.get_clients().values()
        position = client.camera.position
        page.point(0.3, 0.5, to=(0.6, 0.5))
        page.until(lambda: np.linalg.norm(client.camera.position - position) > 0.1)
        assert page.status() == "object 450: 50 Gaussians" and page.errors == []

        page.button("Save").scroll_into_view_if_needed()
        assert 280 <= page.page.locator(".igs-message").bounding_box()["y"] < 330


@pytest.fixture
def browser_of(shared_page):
    """Another tab of the same browser."""
    return lambda panel, **size: shared_page.another(panel.server.get_port(), **size)
