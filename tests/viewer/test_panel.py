"""The panel's actions, without a browser."""

import io
import shutil
import zipfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scripted_page import ScriptedPage
from toy_scenes import UP, table_top
from viewer_scenes import BALL, ball_on_a_floor, balls_in, six_balls

from intrinsic_gs_ns import Scene, export_objects, load_result, models, read_scene, segment
from intrinsic_gs_ns.viewer import exporting, running
from intrinsic_gs_ns.viewer.placement import Viewpoint

ABOVE = Viewpoint(np.array([0.0, -3, 3]), np.zeros(3), np.array([0.0, 0, 1]), 1.0)


@pytest.fixture
def opened(tmp_path):
    with ExitStack() as stack:
        yield lambda result: ScriptedPage(stack.enter_context(running(result.save(tmp_path), port=0)))


def saved_means(message):
    return read_scene(message.removeprefix("Saved ").rpartition(": ")[0]).gaussians.means


def test_texts_that_repeat_or_overtake_each_other_give_each_action_once_and_in_order(opened):
    page = opened(six_balls())
    actions = [
        page.action("choose", key=page.key(1)),
        page.action("choose", key=page.key(2)),
        page.action("delete"),
        page.action("toggle", key=page.key(3)),
    ]
    for count in (3, 1, 2):
        page.transmit(actions[:count])
    page.connect()
    page.transmit(actions)
    page.transmit(actions)
    assert page.do("undo").startswith("Undid") and page.do("redo").startswith("Redid")
    assert balls_in(page.panel.session.shown) == [0, 1, 2, 3]


def test_a_row_of_an_outdated_list_never_stands_for_another_object(opened):
    page = opened(six_balls())
    whole, lone = page.key(1), page.key(2)
    page.do("granularity", value=-2)
    page.do("choose", key=lone)
    assert balls_in(page.panel.session.selected) == [4]
    assert "just changed" in page.do("choose", key=whole)
    assert page.do("delete") == "Click an object first."


def test_a_failing_action_is_named_and_the_next_one_runs(opened):
    page = opened(six_balls())
    assert page.do("click", tool="Select", x=0.5, y=0.5, view={}).startswith("That failed")
    assert page.do("choose", key=page.key(2)) == "" and page.state["selected"] == {"2": BALL}


def test_exports_hold_what_is_shown_and_overwrite_nothing(opened, tmp_path):
    page = opened(six_balls())
    assert page.do("save") == "Click an object first."
    page.do("choose", key=page.key(3))
    page.do("delete")
    page.do("choose", key=page.key(1))
    page.do("rename", name="../<b>x")
    page.do("toggle", key=page.key(2))
    page.do("parent")  # which takes in the hidden ball
    means = page.panel.session.result.scene.gaussians.means

    def check(scope, name, balls):
        message = page.do("save", scope=scope, exact=True)
        assert message == f"Saved {tmp_path / 'exports' / name}: {len(balls) * BALL} Gaussians."
        assert np.array_equal(saved_means(message), means[balls[0] * BALL : (balls[-1] + 1) * BALL])

    check(exporting.SELECTION, "only-b-x.ply", range(4))
    check(exporting.SELECTION, "only-b-x-2.ply", range(4))
    check(exporting.SHOWN, "all-shown.ply", range(4))
    check(exporting.EVERYTHING, "everything.ply", range(5))
    page.do("choose", key=page.key(1))
    page.do("part")
    check(exporting.COMPLEMENT, "without-part-of-b-x.ply", range(2, 4))
    assert len(load_result(tmp_path).edits) == 2


def test_an_object_leaves_its_haze_as_with_the_command_and_takes_it_along_when_removed(opened, tmp_path):
    result = six_balls()
    result.scene.gaussians.log_scales[4 * BALL : 4 * BALL + 3] = 1
    page = opened(result)
    page.do("choose", key=page.key(2))
    message = page.do("save")
    (by_command,) = export_objects(load_result(tmp_path), tmp_path / "command.ply", [2])
    assert np.array_equal(saved_means(message), read_scene(by_command).gaussians.means)
    body = len(saved_means(message))
    assert body <= BALL - 3 and message.endswith(f": {body} Gaussians, without {BALL - body} of haze.")
    assert len(saved_means(page.do("save", exact=True))) == BALL
    assert len(saved_means(page.do("save", scope=exporting.COMPLEMENT))) == 5 * BALL


@pytest.mark.parametrize("format", exporting.FORMATS)
def test_each_format_downloads_as_one_file(opened, format):
    page = opened(ball_on_a_floor())
    page.do("choose", key=page.key(1))
    message = page.do("download", format=format)
    if "needs the extra" in message:
        pytest.skip(message)
    ((name, content),) = page.downloads.items()
    assert message.startswith(f"Sent {name} ") and format in name and len(content) > 500
    assert not name.endswith(".zip") or zipfile.ZipFile(io.BytesIO(content)).namelist()


def test_the_fill_on_screen_is_the_one_that_is_exported(opened):
    page = opened(ball_on_a_floor())
    assert page.do("fill", value=True).startswith("Hide or delete")
    page.do("toggle", key=page.key(1))
    page.until(lambda: page.state["message"].startswith("Filled"))
    display = page.panel.display
    drawn = display._patches[0][:, :3].copy().view(np.float32)
    saved = saved_means(page.do("save", scope=exporting.SHOWN))
    assert np.allclose(display.placement.to_world(saved[-len(drawn) :]), drawn, atol=1e-3)
    assert (np.linalg.norm(saved[:, :2], axis=1) < 0.15).sum() > 10
    page.do("toggle", key=page.key(1))
    assert not len(display._patches[0])


def test_up_can_be_flipped_turned_and_levelled_and_the_camera_follows(opened, tmp_path):
    result = ball_on_a_floor()
    tilted = np.array([0.6, 0, 0.8])
    page = opened(replace(result, grouping=replace(result.grouping, up=tilted)))
    view = page.view(ABOVE)
    page.do("choose", key=page.key(1))
    assert "not flat" in page.do("level", view=view)
    page.do("choose", key=page.key(2))
    for kind, up in [("level", [0, 0, 1]), ("flip", [0, 0, -1]), ("turn", [1, 0, 0]), ("reset up", tilted)]:
        assert page.do(kind, view=view)
        assert np.allclose(load_result(tmp_path).up, up, atol=0.01)
        assert np.allclose(
            page.client.camera.up_direction, page.panel.display.placement.rotation @ up, atol=0.01
        )


def segmented_again(page):
    page.do("segment")
    page.until(lambda: page.state["message"] != "Segmenting...")
    return page.state["message"]


@pytest.mark.parametrize("has_folder", [True, False])
def test_segmenting_again_finds_the_objects_under_the_corrected_up_and_keeps_the_edits(tmp_path, has_folder):
    scene, _ = table_top()
    result = segment(scene, up=-UP, seed=3, output_dir=tmp_path if has_folder else None)
    with running(result.suggest_names({1: "thing"}, model="any"), port=0) as panel:
        page = ScriptedPage(panel)
        page.do("flip", view=page.view(ABOVE))
        assert page.state["turned"]
        assert "segmented again" in segmented_again(page) and not page.state["turned"]
        again = panel.session.result
    assert np.array_equal(again.labels, segment(scene, up=UP, seed=3).labels) and len(again.edits) == 2
    assert not np.array_equal(again.labels, result.labels)
    if has_folder:
        assert np.array_equal(load_result(tmp_path).labels, again.labels)


def test_a_first_release_folder_whose_scene_is_gone_can_be_segmented_again(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "result/format_1/result", tmp_path / "result")
    before = load_result(tmp_path / "result")
    with running(before, port=0) as panel:
        assert "segmented again" in segmented_again(ScriptedPage(panel))
    after = load_result(tmp_path / "result")
    assert after.edits == before.edits and after.origin.fingerprint == before.origin.fingerprint
    assert after.scene.records.tobytes() == before.scene.records.tobytes()


def test_only_asking_for_it_runs_the_model_and_its_matches_are_listed_best_first(opened, monkeypatch):
    asked = []

    def find(result, text, on_stage):
        asked.append(text)
        return [models.Match(label, "", 0.5) for label in (2, 1) if text == "ball"]

    monkeypatch.setattr(models, "find", find)
    page = opened(six_balls())
    for text, labels, note in [("ball", [2, 1], ""), ("sofa", [], 'Nothing looks like "sofa".')]:
        page.do("search", value=text)
        assert text not in asked and page.state["entries"] == []
        page.do("find")
        page.until(lambda text=text: page.state["message"].endswith(f'look like "{text}".'))
        assert ([entry[1] for entry in page.state["entries"]], page.state["note"]) == (labels, note)


def test_another_programs_edit_appears_and_the_files_are_current_on_exit(tmp_path):
    with running(six_balls().save(tmp_path), port=0) as panel:
        page = ScriptedPage(panel)
        load_result(tmp_path).rename([2], "lamp").save()
        page.until(lambda: page.state["entries"][1][2] == "lamp")
        page.transmit([page.action("choose", key=page.key(2)), page.action("delete")])
    assert balls_in(np.load(tmp_path / "labels.npy") == 0) == [4]


@pytest.mark.parametrize("count", [1, 3, 20])
def test_every_button_works_on_a_few_gaussians_with_a_broken_row(count, opened):
    gaussians = six_balls().scene.gaussians.take(np.arange(count + 1))
    gaussians.means[0] = np.nan
    page = opened(segment(Scene(gaussians)))
    session, details = page.panel.session, {"name": "x", "view": page.view(ABOVE), "value": True}
    for kind in [
        "parent",
        "part",
        "split",
        "merge",
        "rename",
        "solo",
        "focus",
        "level",
        "fill",
        "save",
        "invert",
    ]:
        page.panel.act(lambda: session.select(1))
        assert "That failed" not in page.do(kind, **details)
    page.do("show all")
    page.panel.act(lambda: session.select_rows(np.ones(count + 1, bool)))
    for kind, present in [("delete", 0), ("save", 0), ("flip", 0), ("undo", 0), ("undo", count), ("redo", 0)]:
        assert "That failed" not in page.do(kind, **details)
        assert session.present.sum() == present
