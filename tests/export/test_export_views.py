import numpy as np
import pytest
from PIL import Image
from small_results import camera, contents, memory_result, rows_of

from intrinsic_gs_ns import InputError, render_views
from intrinsic_gs_ns.result.edits import Delete

COLUMNS = [14, 32, 51]
"""Where objects 1, 2 and 3 cross the middle row."""


def ids(path):
    return np.asarray(Image.open(path))


def test_ids_overlay_and_depth(tmp_path):
    written = render_views(memory_result(), tmp_path)
    assert written == [tmp_path / name for name in ("depth/front.npy", "ids/front.png", "overlay/front.png")]
    assert ids(written[1])[24, COLUMNS].tolist() == [1, 2, 3]
    assert ids(written[1])[0, 0] == 0
    assert np.allclose(np.load(written[0])[24, COLUMNS], 6.85, atol=0.3)
    assert ids(written[2])[24, 14].argmax() == 0  # object 1 is red


def test_edits_and_selections_leave_gaussians_out(tmp_path):
    result = memory_result().with_edits([Delete(rows_of(2))])
    colour, labels = render_views(result, tmp_path, [3], invert=True, outputs=["colour", "ids"])
    assert ids(labels)[24, COLUMNS].tolist() == [1, 0, 0]
    assert ids(colour)[24, COLUMNS].any(axis=1).tolist() == [True, False, False]


def test_splits_times_and_sizes(tmp_path):
    cameras = (camera("a", time=1.0), camera("b", time=0.0, splits=("train",)))
    result = memory_result(moving=True, cameras=cameras)
    late, early = render_views(result, tmp_path / "own", split="all", outputs=["ids"])
    assert [ids(path)[[14, 24], 32].tolist() for path in (late, early)] == [[2, 0], [0, 2]]
    (fixed,) = render_views(result, tmp_path / "fixed", time=0, size=128, outputs=["ids"])
    assert (fixed.name, ids(fixed).shape, ids(fixed)[48, 64]) == ("a.png", (96, 128), 2)


@pytest.mark.parametrize("names", [("same", "Same"), ("../up", "fine")])
def test_names_that_make_no_distinct_files_give_way_to_numbers(tmp_path, names):
    written = render_views(memory_result(cameras=tuple(map(camera, names))), tmp_path, outputs=["ids"])
    assert written == [tmp_path / "ids/00000.png", tmp_path / "ids/00001.png"]


def test_virtual_cameras_stand_in(tmp_path):
    written = render_views(memory_result(cameras=()), tmp_path, outputs=["ids"], size=80)
    assert {1, 2, 3} <= set(np.unique([ids(path) for path in written]))


def test_a_removal_is_drawn_from_the_cameras_of_the_whole_scene(tmp_path):
    result, options = memory_result(cameras=()), {"outputs": ["ids"], "size": 80}
    whole = np.array([ids(path) for path in render_views(result, tmp_path / "a", **options)])
    rest = np.array([ids(path) for path in render_views(result, tmp_path / "b", [3], invert=True, **options)])
    assert 3 not in rest
    assert (rest[whole == 1] == 1).mean() > 0.95


def test_numbered_views_are_overlays_with_writing_on_the_segments(tmp_path):
    written = render_views(memory_result(), tmp_path, outputs=["ids", "numbered", "overlay"], size=320)
    labels, numbered, overlay = map(ids, written)
    assert {1, 2, 3} <= set(labels[(numbered != overlay).any(axis=2)].tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "in the way"),
        ({"split": "train"}, "no cameras"),
        ({"size": 0}, "size must be"),
        ({"size": 10**6}, "size must be"),
        ({"time": 2}, "from 0 to 1"),
        ({"outputs": []}, "at least one"),
        ({"outputs": ["normals"]}, "must be one of"),
    ],
)
def test_refusals(tmp_path, options, message):
    result = memory_result(moving=True)
    render_views(result, tmp_path, outputs=["ids"])
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        render_views(result, tmp_path, **options)
    assert contents(tmp_path) == before
