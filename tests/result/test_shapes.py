"""Haze, bounds, boxes and supports, on furniture that is known by construction."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from small_results import read_ply, reassembled

from intrinsic_gs_ns import InputError, Result, Scene, load_result
from intrinsic_gs_ns.methods.grouping import Grouping, Hierarchy
from intrinsic_gs_ns.result import shapes
from intrinsic_gs_ns.scene import Gaussians

TABLE, CUP, PICTURE, FLOOR, WALL = 1, 2, 3, 4, 5
TILT = Rotation.from_euler("xy", [70, 20], degrees=True)
TURN = Rotation.from_euler("z", 30, degrees=True)
STRAYS = 20


def room():
    """A turned table on thin legs, with strays above it and one huge Gaussian, in a room that is tilted."""
    random = np.random.default_rng(0)

    def block(low, high, count):
        return random.uniform(low, high, (count, 3))

    legs = [block([x, y, 0], [x, y, 0.7], 40) for x in (-0.55, 0.55) for y in (-0.25, 0.25)]
    table = [np.zeros((1, 3)) + 0.1, block([-1, -1, 1.5], [1, 1, 3], STRAYS), *legs]
    parts = [
        TURN.apply(np.vstack([*table, block([-0.6, -0.3, 0.7], [0.6, 0.3, 0.72], 4000)])),
        block([-0.05, -0.05, 0.72], [0.05, 0.05, 0.85], 500),
        block([-0.3, 1.97, 1.2], [0.3, 1.99, 1.6], 400),
        block([-2, -2, 0], [2, 2, 0], 9000),
        block([-2, 2, 0], [2, 2, 2.5], 8000),
    ]
    leaves = np.repeat(np.arange(5, dtype=np.int32), [len(part) for part in parts])
    count = len(leaves)
    log_scales = np.full((count, 3), -5.5)
    log_scales[0] = 1
    gaussians = Gaussians(
        TILT.apply(np.vstack(parts)).astype("f4"),
        np.tile([1.0, 0, 0, 0], (count, 1)),
        log_scales,
        np.full(count, 2.0),
        np.zeros((count, 3)),
        np.zeros((count, 0, 3), "f4"),
    )
    no_pairs, no_values = np.zeros((0, 2), np.int32), np.zeros(0, np.float32)
    grouping = Grouping(
        leaves,
        Hierarchy(5, no_pairs, no_values),
        no_pairs,
        no_values,
        margins=np.ones(5, np.float32),
        kinds=np.array([0, 0, 0, 1, 1], np.uint8),
        moving=np.zeros(5, bool),
        up=TILT.apply([0, 0, 1]),
        visibility=random.lognormal(0, 0.3, count).astype("f4"),
    )
    return Result(Scene(gaussians), grouping)


def test_a_box_fits_the_table_with_its_legs_and_without_its_strays(monkeypatch):
    monkeypatch.setattr(shapes, "find_haze", lambda gaussians, _: np.zeros(len(gaussians), bool))
    result = room()
    table = result.object(TABLE)
    assert np.allclose(table.box.size, [1.2, 0.6, 0.72], atol=0.03)
    assert np.allclose(table.box.base, 0, atol=0.02)
    assert np.allclose(np.abs(table.box.axes @ (TILT * TURN).as_matrix()), np.eye(3), atol=0.03)
    assert np.linalg.det(table.box.axes) == pytest.approx(1)
    body = result.scene.gaussians.means[result.rows_of(TABLE)[STRAYS + 1 :]]
    assert np.allclose(table.bounds, [body.min(axis=0), body.max(axis=0)])


def test_what_each_stands_on_follows_the_edits(tmp_path):
    room().save(tmp_path)
    result = load_result(tmp_path)
    assert [entry.stands_on for entry in result.objects] == [FLOOR, TABLE, None, None, None]
    assert result.delete([TABLE]).object(CUP).stands_on is None
    assert result.merge([TABLE, FLOOR]).object(CUP).stands_on == FLOOR
    assert result.set_up(TILT.apply([0, -1, 0])).object(PICTURE).stands_on == WALL


def test_haze_keeps_its_label_but_leaves_the_objects_file(tmp_path):
    result = room().save(tmp_path)
    assert result.haze([TABLE])[0] and result.labels[0] == TABLE and not result.haze([CUP, FLOOR])[0]
    entry = json.loads((tmp_path / "objects.json").read_text())["objects"][0]
    assert len(read_ply(tmp_path / entry["file"])) == entry["size"] - entry["haze"] < entry["size"]
    assert np.array_equal(reassembled(tmp_path)["x"], result.scene.gaussians.means[:, 0])
    assert not result.set_kind([TABLE], "background").haze()[0]


def test_a_loaded_result_measures_only_what_is_edited_and_finds_the_same(tmp_path, monkeypatch):
    asked = []

    def by_the_last_digits(_, visibility):
        asked.append(len(visibility))
        return visibility * 1e5 % 1 < 0.1

    monkeypatch.setattr(shapes, "find_haze", by_the_last_digits)
    fresh = room().save(tmp_path)
    loaded, expected = load_result(tmp_path), fresh.merge([CUP, PICTURE]).haze()
    asked.clear()
    assert [entry.bounds for entry in loaded.objects] == [entry.bounds for entry in fresh.objects]
    assert np.array_equal(loaded.merge([CUP, PICTURE]).haze(), expected)
    assert asked == [500, 400]


@pytest.mark.parametrize("count", [1, 2, 50])
def test_an_object_that_is_one_point_has_an_empty_box(count):
    bounds, box = shapes.measure(np.ones((count, 3)), np.zeros(count), np.eye(3)[2])
    assert bounds == ([1.0] * 3, [1.0] * 3) and np.allclose(box.centre, 1) and not box.size.any()


def test_objects_are_chosen_by_point_box_and_size():
    result = room().rename([CUP, PICTURE], "thing")
    corners = TILT.apply([0, 0, 0.8]) + np.array([[0.15], [-0.15]])
    for choice, expected in [
        ({"objects": ["thing", "001", CUP]}, [CUP, PICTURE, TABLE]),
        ({"point": TILT.apply([0, 0, 0.8])}, [CUP]),
        ({"objects": [WALL], "box": corners.ravel()}, [WALL, CUP]),
        ({"min_size": 8000}, [FLOOR, WALL]),
        ({"objects": ["thing"], "max_size": 499}, [PICTURE]),
        ({}, []),
    ]:
        assert result.find(**choice) == expected
    for choice, message in [
        ({"point": [50, 0, 0]}, "no object at"),
        ({"point": [0, np.nan, 0]}, "3 finite numbers"),
        ({"box": [0, 1]}, "6 finite numbers"),
        ({"box": [9, 9, 9, 10, 10, 10]}, "mostly in the box"),
        ({"min_size": 10**6}, "at least 1,000,000"),
        ({"objects": [0]}, "no object 0"),
        ({"objects": [""]}, "no object ''"),
    ]:
        with pytest.raises(InputError, match=message):
            result.find(**choice)


def test_an_older_name_that_reads_as_another_id_is_not_guessed_at():
    result = room().rename([CUP], "cup")
    result = result.with_edits([replace(result.edited.namings[CUP], name="1")])
    with pytest.raises(InputError, match="write 01 or 02"):
        result.find(["1"])
    assert result.find(["01", "02", 1]) == [TABLE, CUP]
