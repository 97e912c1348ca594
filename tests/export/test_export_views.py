import json
from dataclasses import replace

import numpy as np
import pytest
from furnished_room import IDS, room_result
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from small_results import camera, contents, memory_result, rows_of

from intrinsic_gs_ns import InputError, export_objects, read_scene, render_views
from intrinsic_gs_ns.export.coco import _run_lengths
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.edits import Delete
from intrinsic_gs_ns.scene import INRIA_RULES

COLUMNS = [14, 32, 51]
"""Where objects 1, 2 and 3 cross the middle row."""


def ids(path):
    return np.asarray(Image.open(path))


def test_ids_overlay_and_depth(tmp_path):
    colour, *written = render_views(memory_result(), tmp_path)
    assert ids(colour)[[0, 24], 14, 3].tolist() == pytest.approx([0, 255], abs=30)
    assert written == [tmp_path / name for name in ("depth/front.npy", "ids/front.png", "overlay/front.png")]
    assert ids(written[1])[24, COLUMNS].tolist() == [1, 2, 3]
    assert ids(written[1])[0, 0] == 0
    assert np.allclose(np.load(written[0])[24, COLUMNS], 6.85, atol=0.3)
    assert ids(written[2])[24, 14].argmax() == 0  # object 1 is red


def test_edits_and_selections_leave_gaussians_out(tmp_path):
    result = memory_result().with_edits([Delete(rows_of(2))])
    colour, labels = render_views(result, tmp_path, [3], invert=True, outputs=["colour", "ids"])
    assert ids(labels)[24, COLUMNS].tolist() == [1, 0, 0]
    assert (ids(colour)[24, COLUMNS, 3] > 128).tolist() == [True, False, False]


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


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_scene_of_any_scale_is_drawn(tmp_path, scale):
    room = room_result(scale=scale)
    room = replace(room, scene=replace(room.scene, rules=INRIA_RULES))
    written = render_views(room, tmp_path, outputs=["ids"], views=3, size=80)
    assert len(written) == 3 and set(IDS.values()) <= set(np.unique([ids(path) for path in written]))


def test_the_poses_give_the_same_pictures_again(tmp_path):
    result = memory_result(cameras=())
    written = render_views(result, tmp_path / "set", outputs=["colour"], orbit=3, size=60)
    (path,) = export_objects(result, tmp_path / "scene.ply")
    scene = read_scene(path, data=tmp_path / "set")
    assert [view.photo for view in scene.cameras] == written
    for view in scene.cameras:
        picture = ids(view.photo) / 255
        expected = open_frame(scene.gaussians, view).colour()
        assert expected.max() > 0.3 and np.abs(picture[..., :3] * picture[..., 3:] - expected).mean() < 0.002


def test_an_orbit_circles_the_selection_and_keeps_it_in_view(tmp_path):
    room = room_result()
    written = render_views(room, tmp_path, [IDS["table"]], outputs=["ids"], orbit=6, size=80)
    frames = json.loads((tmp_path / "transforms.json").read_text())["frames"]
    offsets = np.array([frame["transform_matrix"] for frame in frames])[:, :3, 3] - room.object(1).box.centre
    assert np.ptp(offsets @ room.up) < 1e-6 and np.ptp(np.linalg.norm(offsets, axis=1)) < 0.05
    assert np.ptp(np.linalg.norm(offsets - np.roll(offsets, 1, axis=0), axis=1)) < 1e-6
    for picture in map(ids, written):
        assert picture.mean() > 0.1 and not picture[[0, -1]].any() and not picture[:, [0, -1]].any()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools's own, about NumPy
def test_pycocotools_loads_the_masks_and_boxes(tmp_path):
    room = room_result().rename([IDS["box"]], "crate 1").rename([IDS["vase"]], "crate 2")
    render_views(room, tmp_path, outputs=["coco", "ids"], views=3, size=120)
    coco = COCO(tmp_path / "coco.json")
    assert sorted(category["name"] for category in coco.cats.values()) == ["crate", "object"]
    assert {mask["object_id"] for mask in coco.anns.values()} == set(IDS.values())
    for mask in coco.anns.values():
        image = coco.imgs[mask["image_id"]]
        assert ids(tmp_path / image["file_name"]).shape == (image["height"], image["width"], 4)
        expected = ids(tmp_path / image["file_name"].replace("colour", "ids")) == mask["object_id"]
        assert np.array_equal(coco.annToMask(mask), expected) and mask["area"] == expected.sum()
        assert mask["bbox"] == coco_masks.toBbox(mask["segmentation"]).tolist()


@pytest.mark.parametrize("share", [0.001, 0.05, 0.5, 0.99, 1])
def test_run_lengths_are_those_of_pycocotools(share):
    mask = np.asfortranarray(np.random.default_rng(0).random((90, 70)) < share, np.uint8)
    assert _run_lengths(np.flatnonzero(mask.T), mask.size) == coco_masks.encode(mask)["counts"].decode()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "in the way"),
        ({"split": "train"}, "no cameras"),
        ({"size": 0}, "size must be"),
        ({"size": 10**6}, "size must be"),
        ({"time": 2}, "from 0 to 1"),
        ({"orbit": 0}, "from 1 to"),
        ({"orbit": 3, "split": "all"}, "give one"),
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
