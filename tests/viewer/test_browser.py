"""The demo in headless Chromium. The tests share one page, and each starts from the same state."""

from unittest import mock

import cv2
import numpy as np
import pytest

pytest.importorskip("playwright")
from viewer_page import CHROMIUM, changed_share, open_page

from intrinsic_gs_ns import DEMO, load_result, read_scene, segment
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.viewer import running, splats

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")
SPLAT_BYTES = 32
DRAWN = 6000
"""Software rendering takes a second to draw the whole demo."""


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    result = segment(DEMO, output_dir=tmp_path_factory.mktemp("result"))
    with mock.patch.object(splats, "MOST_MOVING_SPLATS", DRAWN), running(result, port=0) as panel:
        yield panel


@pytest.fixture(scope="module")
def page(panel):
    with open_page(panel.server.get_port(), width=640, height=240) as page:
        page.until(page.row_count)
        page.settled_pixels()
        yield page
        assert page.errors == [] and page.foreign_requests == []


def clear_points(panel, time=0.5):
    """{label: (x, y)} for the objects that the page shows well, largest first, by our own renderer."""
    (client,) = panel.server.get_clients().values()
    camera, result = panel.display.placement.camera_of(client).within(200), panel.session.result
    labels = open_frame(result.scene.at(time), camera).label_map(result.labels)
    points = {}
    for label in np.argsort(-np.bincount(labels.ravel())).tolist():
        depths = cv2.distanceTransform(np.pad(labels == label, 1).astype(np.uint8), cv2.DIST_L2, 3)[
            1:-1, 1:-1
        ]
        y, x = np.unravel_index(depths.argmax(), depths.shape)
        if label and depths.max() > 4:
            points[label] = (x + 0.5) / camera.width, (y + 0.5) / camera.height
    return points


def selected_labels(panel):
    return set(panel.session.result.labels[panel.session.selection.mask].tolist())


def click_object(page, panel, label, point):
    page.point(*point)
    page.until(lambda: page.status().split(":")[0].endswith(f" {label}"))
    assert selected_labels(panel) == {label}


def clear_selection(page):
    page.page.evaluate("document.activeElement.blur()")
    page.page.keyboard.press("Escape")
    page.until(lambda: page.status() == "Nothing selected")


def test_a_toggle_changes_the_pixels_and_sends_no_splats(page, panel):
    label = next(iter(clear_points(panel)))
    before, received = page.pixels(), page.received
    page.toggle(label)
    page.until(lambda: changed_share(before, page.pixels()) > 0.02)
    page.toggle(label)
    page.until(lambda: changed_share(before, page.pixels()) < 0.02)
    assert page.received - received < 2000 < SPLAT_BYTES * DRAWN * panel.session.rows_of(label).mean()


def test_click_merge_undo_and_redo(page, panel):
    (first, first_point), (second, second_point) = list(clear_points(panel).items())[:2]
    count, folder = page.row_count(), panel.session.result.folder
    before = page.settled_pixels()
    click_object(page, panel, first, first_point)
    page.until(lambda: changed_share(before, page.settled_pixels()) > 0.03)
    page.point(*second_point, key="Shift")
    page.until(lambda: page.status().startswith("2 segments"))
    assert selected_labels(panel) == {first, second}
    for button, edits in [("Merge", 1), ("Undo", 0), ("Redo", 1), ("Undo", 0)]:
        page.press(button)
        page.until(lambda edits=edits: page.row_count() == count - edits)
        assert len(load_result(folder).edits) == edits
    clear_selection(page)


def test_a_box_takes_gaussians_out_of_an_object_and_leaves_the_camera_alone(page, panel):
    label, (x, y) = next(iter(clear_points(panel).items()))
    click_object(page, panel, label, (x, y))
    (client,) = panel.server.get_clients().values()
    size, count, position = panel.session.selection.size, page.row_count(), client.camera.position
    page.point(x, y, key="Alt", to=(0.5, 0.5))
    page.until(lambda: page.row_count() == count + 1)
    assert 0 < np.count_nonzero(panel.session.rows_of(label)) < size
    assert np.allclose(client.camera.position, position, atol=0.01)
    page.page.keyboard.press("Control+z")
    page.until(lambda: page.row_count() == count)
    clear_selection(page)


def test_the_granularity_slider_changes_the_list(page):
    count = page.row_count()
    page.type("Granularity", 4)
    page.until(lambda: page.row_count() < count)
    page.type("Granularity", 0)
    page.until(lambda: page.row_count() == count)


def test_at_another_time_the_picture_clicks_and_a_download_all_follow(page, panel, tmp_path):
    before = page.settled_pixels()
    page.type("Time", 0.1)
    page.until(lambda: changed_share(before, page.pixels()) > 0.02)
    result, points = panel.session.result, clear_points(panel, 0.1)
    posed = result.scene.at(0.1).means
    moved = np.linalg.norm(posed - result.scene.at().means, axis=1)
    label = max(points, key=lambda label: np.median(moved[result.labels == label]))
    click_object(page, panel, label, points[label])

    page.type("Name", "../<b>x{1}")
    page.page.keyboard.press("Enter")
    page.until(lambda: page.status().startswith("../<b>x{1}:"))
    assert "../<b>x{1}" in page.row(label).text_content() and not page.page.locator(".igs-mount b").count()
    with page.page.expect_download() as download:
        page.press("Download")
    assert download.value.suggested_filename == "only-b-x-1.ply"
    download.value.save_as(tmp_path / "object.ply")
    assert np.allclose(
        read_scene(tmp_path / "object.ply").gaussians.means, posed[result.labels == label], atol=1e-5
    )
    page.press("Save")
    path = result.folder / "exports/only-b-x-1.ply"
    page.until(lambda: page.message() == f"Saved {path}")
    assert path.read_bytes() == (tmp_path / "object.ply").read_bytes()
    page.press("Undo")
    page.type("Time", 0.5)
    clear_selection(page)


def test_playing_advances_the_time(page):
    time, play = (page.field(label).locator("input:not([type=hidden])").last for label in ("Time", "Play"))
    start = time.input_value()
    page.click(play)
    page.until(lambda: time.input_value() != start)
    page.click(play)
    page.until(lambda: page.message() != "Playing.")
    page.type("Time", 0.5)
