from dataclasses import replace

import numpy as np
import pytest
from viewer_scenes import BALL, balls_in, balls_result, six_balls

from intrinsic_gs_ns.editing import Session
from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.result import load_result


@pytest.fixture
def session():
    return Session(six_balls())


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
    session = Session(balls_result(5, affinities=np.where(np.arange(4) == weakest, 0.1, 1)))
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
