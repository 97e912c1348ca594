import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from viewer_scenes import BALL, balls_in, balls_result, six_balls

from intrinsic_gs_ns.editing import Session, follower
from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.result import load_result
from intrinsic_gs_ns.scene import Scene


def touching(result):
    """With Gaussians so large that each ball reaches the next."""
    gaussians = result.scene.gaussians
    return replace(result, scene=Scene(replace(gaussians, log_scales=gaussians.log_scales + 1.6)))


@pytest.fixture
def session():
    return Session(touching(six_balls()))


def named(session):
    return {e.name: balls_in(session.rows_of(e.id)) for e in session.result.objects if e.named_by}


def selected(session):
    return balls_in(session.selection.mask)


def ball_labels(session):
    return session.result.labels[::BALL].tolist()


def test_stepping_goes_through_the_parts_and_parents_of_the_clicked_point(session):
    session.select(2 * BALL)
    steps = [selected(session)]
    for step in [session.select_part] * 2 + [session.select_parent] * 3:
        step()
        steps.append(selected(session))
    assert steps == [[0, 1, 2, 3], [2, 3], [2], [2, 3], [0, 1, 2, 3], [0, 1, 2, 3, 4]]
    with pytest.raises(InputError, match="nothing larger"):
        session.select_parent()


def test_marks_move_whole_objects_until_they_oppose_each_other(session):
    session.select(0)
    session.mark(4 * BALL, belongs=True)
    assert selected(session) == [0, 1, 2, 3, 4]
    session.mark(4 * BALL, belongs=False)
    assert selected(session) == [0, 1, 2, 3]
    session.mark(3 * BALL, belongs=False)
    assert selected(session) == [0, 1]
    session.mark(2 * BALL, belongs=True)
    assert selected(session) == [0, 1, 2]
    assert not session.result.edits


@pytest.mark.parametrize("weakest", range(4))
def test_a_guided_split_cuts_at_the_weakest_link(weakest):
    session = Session(touching(balls_result(5, affinities=np.where(np.arange(4) == weakest, 0.1, 1))))
    session.select_rows(session.present)
    session.merge()
    session.select(0)
    session.mark(4 * BALL, belongs=False)
    assert selected(session) == list(range(weakest + 1))


def test_opposing_marks_within_one_leaf_divide_it_by_distance(session):
    heights = session.result.scene.gaussians.means[:, 2]
    rows = np.arange(4 * BALL, 5 * BALL)
    rows = rows[np.argsort(heights[rows])]
    session.select(rows[-1])
    session.mark(rows[0], belongs=False)
    kept = session.selection.mask[rows]
    assert kept[-1] and not kept[0] and kept[-15:].sum() > kept[:15].sum()


def test_split_cuts_out_a_partial_selection_and_halves_a_whole_one(session):
    session.select(3 * BALL)
    session.split()
    assert ball_labels(session) == [1, 1, 4, 4, 2, 3] and selected(session) == [2, 3]
    session.select_part()
    session.split()
    assert ball_labels(session) == [1, 1, 4, 5, 2, 3]
    with pytest.raises(InputError, match="no parts"):
        session.split()


def test_a_dividing_click_leaves_no_far_island():
    """Ball 3 is closest to ball 0 in the hierarchy, but only the two between them join it."""
    session = Session(touching(balls_result(4, [(0, 3), (1, 2), (4, 5)], [-3, -3, -1])))
    session.select(0)
    session.mark(BALL, belongs=False)
    assert selected(session) == [0]
    session.mark(3 * BALL, belongs=True)
    assert selected(session) == [0, 3]


@pytest.mark.parametrize("clicked", [4, 0])
@pytest.mark.parametrize("action", ["split", "merge", "delete"])
def test_a_name_stays_with_the_rows_that_were_named(session, clicked, action):
    session.select(4 * BALL)
    session.rename("book")
    session.select_label(1, extend=True)
    session.merge()
    session.select(clicked * BALL)
    session.mark((4 - clicked) * BALL, belongs=False)
    getattr(session, action)()
    assert named(session) == ({} if (action, clicked) == ("delete", 4) else {"book": [4]})
    assert session.result.labels[4 * BALL] == (2 if named(session) else 0)


def test_splitting_a_merge_gives_back_both_objects_and_both_names(session):
    for ball, name in [(0, "sofa"), (4, "cup")]:
        session.select(ball * BALL)
        session.rename(name)
    session.select_label(1, extend=True)
    assert session.selected_name == ""
    assert session.merge() == 'Merged "sofa" (id 1) and "cup" (id 2) into "sofa" (id 1).'
    assert session.selected_name == "sofa"
    assert session.split() == 'Split "sofa" (id 1) into "sofa" (id 1) and "cup" (id 4).'
    assert named(session) == {"sofa": [0, 1, 2, 3], "cup": [4]}


def test_splitting_several_whole_objects_merges_none(session):
    session.select(4 * BALL)
    session.rename("cup")
    session.select_rows(session.present)
    session.split()
    assert sorted(ball_labels(session)[:4]) == [1, 1, 4, 4] and ball_labels(session)[4:] == [2, 3]
    assert named(session) == {"cup": [4]}


def test_a_box_takes_rows_out_of_several_objects_and_merges_none(session):
    session.select(4 * BALL)
    session.rename("cup")
    session.select_label(3, extend=True)
    session.remove_rows(np.arange(6 * BALL) % BALL >= 10)
    assert session.result.labels[[200, 210, 250, 260]].tolist() == [2, 5, 3, 4]
    assert session.result.object(2).name == "cup"


def test_what_the_user_names_or_merges_is_an_object_unless_told_otherwise(session):
    def kind():
        return session.result.object(session.result.labels[-1]).kind

    session.select(5 * BALL)
    assert session.rename("chair") == 'Named background 3 "chair" (id 3). Its kind is now object.'
    session.undo()
    assert kind() == "background"
    session.add_rows(np.arange(6 * BALL) == 0)
    assert kind() == "object"
    session.set_kind("background")
    session.rename("floor")
    assert kind() == "background"
    session.remove_rows(np.arange(6 * BALL) >= 290)
    assert kind() == "object"


def test_what_is_hidden_is_neither_selected_nor_edited():
    session = Session(balls_result(3, [(0, 1), (3, 2)], [1, 2], background=[1]))
    session.hide_background()
    session.select(0)
    session.select_parent()
    assert selected(session) == [0, 2]
    session.toggle(session.result.labels[0])
    assert balls_in(session.selected) == [2]
    session.delete()
    assert balls_in(session.present) == [0, 1]
    with pytest.raises(InputError, match="hidden"):
        session.delete()


def test_undo_takes_back_a_wrong_click_before_an_edit(session):
    session.select(5 * BALL)
    assert session.delete() == "Deleted background 3: 50 Gaussians."
    session.select(4 * BALL)
    session.mark(0, belongs=True)
    session.clear_selection()
    for step, expected in [
        (session.undo, [0, 1, 2, 3, 4]),
        (session.undo, [4]),
        (session.redo, [0, 1, 2, 3, 4]),
    ]:
        assert "selection" in step()
        assert selected(session) == expected and len(session.result.edits) == 1
    session.undo()
    assert session.undo() == "Undid: Deleted background 3: 50 Gaussians."
    assert session.redo() == "Redid: Deleted background 3: 50 Gaussians."


def test_a_repeated_edit_is_made_once(session):
    session.select(0)
    session.select_label(2, extend=True)
    session.merge()
    assert session.merge() == "That changes nothing." and len(session.result.edits) == 1


@pytest.mark.parametrize("name", ["1", " 007 ", "x" * 81])
def test_a_name_cannot_pass_for_an_id_or_be_endless(session, name):
    session.select(0)
    with pytest.raises(InputError, match="name"):
        session.rename(name)


def test_the_files_follow_an_edit_and_the_granularity_by_themselves(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "_REST_SECONDS", 0)
    with Session(six_balls().save(tmp_path)) as session:
        session.set_granularity(-4)
        session.select(0)
        session.delete()
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.join()
        assert np.array_equal(np.load(tmp_path / "labels.npy"), session.result.labels)
        assert not json.loads((tmp_path / "objects.json").read_text())["pictures_current"]
    assert json.loads((tmp_path / "objects.json").read_text())["pictures_current"]
    assert load_result(tmp_path).objects == session.result.objects


def test_redo_and_up_survive_a_restart(tmp_path):
    with Session(six_balls().save(tmp_path)) as session:
        session.select(0)
        session.rename("sofa")
        assert session.set_up("-y") == "Set up to (0, -1, 0)."
        session.undo()
        session.undo()
    with Session(load_result(tmp_path)) as session:
        assert session.result.up.tolist() == [0, 0, 1]
        session.redo()
        session.redo()
    assert named(session) == {"sofa": [0, 1, 2, 3]}
    assert json.loads((tmp_path / "objects.json").read_text())["up"] == [0, -1, 0]


def test_strays_move_into_an_object_and_out_of_it(session):
    strays = np.isin(np.arange(6 * BALL), [0, 1])
    session.select(4 * BALL)
    session.add_rows(strays)
    assert session.result.labels[:3].tolist() == [2, 2, 1]
    session.remove_rows(strays)
    assert session.result.labels[:3].tolist() == [4, 4, 1] and balls_in(session.rows_of(2)) == [4]


def test_visibility_actions_and_their_survival_of_the_slider(session):
    session.select(4 * BALL)
    for action, shown in [
        (session.hide_background, [0, 1, 2, 3, 4]),
        (lambda: session.toggle(1), [4]),
        (lambda: session.set_granularity(-4), [4]),
        (session.invert_visibility, [0, 1, 2, 3, 5]),
        (session.hide_all, []),
        (session.solo, [4]),
        (session.show_all, [0, 1, 2, 3, 4, 5]),
        (session.hide_selection, [0, 1, 2, 3, 5]),
    ]:
        action()
        assert balls_in(session.shown) == shown


def test_edits_survive_a_restart_the_slider_and_a_rerun_and_can_still_be_undone(tmp_path):
    session = Session(six_balls().save(tmp_path))
    session.select(4 * BALL)
    session.select_label(3, extend=True)
    session.rename("  lamp\n\0shade ")
    balls_result(6).save(tmp_path)

    session = Session(load_result(tmp_path))
    for granularity in (-4, 4):
        session.set_granularity(granularity)
        (lamp,) = [entry.id for entry in session.result.objects if entry.name == "lamp shade"]
        assert balls_in(session.rows_of(lamp)) == [4, 5]
    session.undo()
    assert load_result(tmp_path).edits == ()


def test_two_viewers_never_overwrite_each_others_edits(tmp_path):
    result = six_balls().save(tmp_path)
    first, second = Session(result), Session(result)
    first.select(0)
    first.rename("first")
    second.select(4 * BALL)
    second.rename("second")
    assert [entry.name for entry in load_result(tmp_path).objects][:2] == ["first", "second"]


def test_a_viewer_hears_of_other_programs_and_undoes_nothing_unseen(tmp_path):
    session = Session(six_balls().save(tmp_path))
    assert session.sync() is None
    load_result(tmp_path).rename([2], "cup").save()
    assert session.undo() == 'In another program: Named object 2 "cup" (id 2). Nothing was undone or redone.'
    assert named(session) == {"cup": [4]} and session.sync() is None
    balls_result(6).save(tmp_path)
    session.select(4 * BALL)
    session.set_kind("floater")
    session.close()
    assert len(session.result.objects) == 6
    assert np.array_equal(np.load(tmp_path / "labels.npy"), load_result(tmp_path).labels)


def test_an_edit_that_cannot_be_saved_is_not_made(tmp_path):
    session = Session(six_balls().save(tmp_path))
    session.select(0)
    (tmp_path / "objects.json").unlink()
    with pytest.raises(InputError):
        session.delete()
    assert session.present.all() and selected(session) == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(5))
def test_any_actions_undo_to_the_start_and_redo_to_the_end(seed):
    result = six_balls()
    unassigned = np.where(np.arange(6 * BALL) % 7, result.grouping.leaf_of_row, -1).astype(np.int32)
    session = Session(replace(result, grouping=replace(result.grouping, leaf_of_row=unassigned)))
    random, start = np.random.default_rng(seed), session.result.labels

    def row():
        return int(random.choice(np.flatnonzero(session.present)))

    actions = [
        lambda: session.select(row()),
        lambda: session.mark(row(), belongs=True),
        lambda: session.mark(row(), belongs=False),
        lambda: session.add_rows(random.random(len(start)) < 0.1),
        lambda: session.remove_rows(random.random(len(start)) < 0.1),
        lambda: session.selection.size < 20 and session.delete(),
        *(
            session.select_parent,
            session.select_part,
            session.merge,
            session.split,
            session.undo,
            session.redo,
        ),
    ]
    for index in random.integers(len(actions), size=200):
        before = session.result, session.selection
        try:
            actions[index]()
        except InputError:
            assert (session.result, session.selection) == before
        assert not (session.selection.mask & ~session.present).any()
    session.clear_selection()
    session.clear_selection()
    end, count = session.result.labels, len(session.result.edits)
    assert count > 5
    for step, expected in [(session.undo, start), (session.redo, end)]:
        for _ in range(count):
            step()
        assert np.array_equal(session.result.labels, expected)
