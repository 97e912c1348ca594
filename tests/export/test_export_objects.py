import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from furnished_room import IDS, TURN, room_result
from small_results import (
    LABELS,
    UP,
    camera,
    contents,
    file_result,
    gaussians,
    memory_result,
    read_ply,
    rows_of,
)

from intrinsic_gs_ns import InputError, export_objects, read_scene, to_splats
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.edits import Delete, Rename
from intrinsic_gs_ns.scene.rotations import quats_to_matrices, unit
from intrinsic_gs_ns.scene.transform import transform


@pytest.fixture
def result(tmp_path):
    return file_result(tmp_path / "in.ply")


def random_similarity(seed, scale=2.5):
    random, similarity = np.random.default_rng(seed), np.eye(4)
    similarity[:3, :3] = scale * quats_to_matrices(unit(random.normal(size=(1, 4))))[0]
    similarity[:3, 3] = random.normal(size=3)
    return similarity


def picture(splats, similarity):
    """From the test camera, moved by a similarity."""
    scale = abs(np.cbrt(np.linalg.det(similarity)))
    pose = np.diag([scale, scale, scale, 1]) @ camera().world_to_camera @ np.linalg.inv(similarity)
    return open_frame(splats, replace(camera(), world_to_camera=pose)).colour()


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, [0, 1, 2, 3, 4]),
        ({"objects": [3, "001"]}, [1, 3]),
        ({"objects": [1], "invert": True}, [0, 2, 3, 4]),
        ({"only": "objects"}, [1, 2]),
        ({"only": "background"}, [3]),
        ({"only": "floaters", "invert": True}, [0, 1, 2, 3]),
        ({"only": "objects", "objects": [2, 3]}, [2]),
    ],
)
def test_selections_are_the_inputs_own_rows(result, tmp_path, options, labels):
    assert export_objects(result, tmp_path / "out.ply", exact=True, **options) == [tmp_path / "out.ply"]
    expected = read_ply(tmp_path / "in.ply")[np.isin(LABELS, labels)]
    assert read_ply(tmp_path / "out.ply").tobytes() == expected.tobytes()


def test_edits_and_hostile_names(result, tmp_path):
    result = result.with_edits([Rename(rows_of(1), "../<b>x"), Delete(rows_of(2))])
    written = export_objects(result, tmp_path / "out", separate=True, exact=True)
    assert written == [tmp_path / f"out/{stem}.ply" for stem in ("001-b-x", "003", "004", "unassigned")]
    assert [len(read_ply(path)) for path in written] == [70, 90, 6, 4]
    (rest,) = export_objects(result, tmp_path / "rest.ply", ["../<b>x"], invert=True)
    assert np.array_equal(read_ply(rest)["row"], np.flatnonzero(np.isin(LABELS, [0, 3, 4])))


def test_one_labelled_ply_even_of_a_labelled_input(result, tmp_path):
    (first,) = export_objects(result, tmp_path / "first.ply", labelled=True)
    assert np.array_equal(read_ply(first)["object_id"], LABELS)
    assert np.array_equal(read_ply(first)["row"], np.arange(len(LABELS)))
    again = replace(result, scene=read_scene(first)).at(3)
    (second,) = export_objects(again, tmp_path / "second.ply", labelled=True)
    assert np.array_equal(read_ply(second)["object_id"], again.labels)


def test_times_frames_and_moving_parts(tmp_path):
    result, heights = memory_result(moving=True), gaussians().means[LABELS == 2, 2]
    frames = export_objects(result, tmp_path / "frames", only="moving", frames=3, exact=True)
    assert [path.name for path in frames] == ["frame_00000.ply", "frame_00001.ply", "frame_00002.ply"]
    assert all(np.allclose(read_ply(path)["z"], heights + index / 2) for index, path in enumerate(frames))
    (late,) = export_objects(result, tmp_path / "late.ply", [2], time=0.75, exact=True)
    assert np.allclose(read_ply(late)["z"], heights + 0.75)
    (static,) = export_objects(result, tmp_path / "static.ply", only="static")
    assert len(read_ply(static)) == np.count_nonzero(LABELS != 2)
    each = export_objects(result, tmp_path / "each", [1, 2], separate=True, frames=2, coordinates="upright")
    assert [path.parent.name for path in each] == ["001", "001", "002", "002"]
    assert np.allclose(read_ply(each[3])["y"] - read_ply(each[2])["y"], -UP[2], atol=1e-5)


@pytest.mark.parametrize("rest", [0, 3, 8, 15, 24])
@pytest.mark.parametrize("scale", [2.5, -0.5])
def test_a_transformed_scene_looks_the_same_from_a_camera_that_moves_with_it(rest, scale):
    splats, similarity = gaussians(rest), random_similarity(rest, scale)
    expected, moved = picture(splats, np.eye(4)), transform(splats, similarity)
    assert np.abs(picture(moved, similarity) - expected).max() < 5e-3
    if rest:
        assert np.abs(picture(replace(moved, sh_rest=splats.sh_rest), similarity) - expected).max() > 0.1


def test_the_datasets_frame(result, tmp_path):
    to_scene = random_similarity(0)
    result = replace(result, scene=replace(result.scene, dataset_to_scene=to_scene))
    (path,) = export_objects(result, tmp_path / "out.ply", coordinates="dataset")
    seen = picture(read_scene(path).gaussians, np.linalg.inv(to_scene))
    assert np.abs(seen - picture(gaussians(), np.eye(4))).max() < 5e-3
    assert np.array_equal(read_ply(path)["row"], np.arange(len(LABELS)))


@pytest.mark.parametrize(("up", "axis"), [(None, [0, -1, 0]), ("z", [0, 0, 1]), ("minus-x", [-1, 0, 0])])
def test_upright_on_its_base(result, up, axis):
    means = to_splats(result, [3], coordinates="upright", up=up)["means"].numpy()
    assert np.ptp(means @ axis - gaussians().means[LABELS == 3] @ UP) < 1e-5
    assert np.allclose(
        means @ axis, (gaussians().means[LABELS == 3] - result.object(3).box.base) @ UP, atol=1e-5
    )
    assert np.abs(np.cross(means.mean(axis=0), axis)).max() < 0.05


@pytest.mark.parametrize("sign", [1, -1])
def test_a_scene_that_is_upright_or_upside_down_already(result, sign):
    result = replace(result, grouping=replace(result.grouping, up=np.array([sign, 0.0, 0.0])))
    means = to_splats(result, coordinates="upright", up="x")["means"].numpy()
    assert np.ptp(means[:, 0] - sign * gaussians().means[:, 0]) < 1e-5


@pytest.mark.parametrize(("degree", "count"), [(0, 0), (3, 15)])
def test_sh_degree(result, tmp_path, degree, count):
    (path,) = export_objects(result, tmp_path / "out.ply", sh_degree=degree)
    rest = read_scene(path).gaussians.sh_rest
    assert rest.shape[1] == count
    assert np.array_equal(rest[:, :3], gaussians().sh_rest[:, :count])
    assert not rest[:, 3:].any()


@pytest.mark.parametrize("suffix", ["compressed.ply", "sog", "spz", "splat", "glb"])
def test_web_formats(result, tmp_path, suffix):
    (path,) = export_objects(result, tmp_path / f"out.{suffix}", [2], exact=True)
    means = np.sort(read_scene(path).gaussians.means, axis=0)
    assert np.allclose(means, np.sort(gaussians().means[LABELS == 2], axis=0), atol=1e-3)


def test_tensors_for_gsplat(result):
    splats, expected = to_splats(result, [2], exact=True), gaussians().take(np.flatnonzero(LABELS == 2))
    shapes = {"means": (3,), "quats": (4,), "scales": (3,), "opacities": (), "sh0": (1, 3), "shN": (3, 3)}
    assert {key: tensor.shape[1:] for key, tensor in splats.items()} == shapes
    assert all(tensor.dtype == torch.float32 and tensor.is_contiguous() for tensor in splats.values())
    assert np.array_equal(splats["shN"], expected.sh_rest)
    assert np.array_equal(splats["scales"], expected.log_scales)


def test_haze_stays_out_of_an_object_and_leaves_with_it(tmp_path):
    room = room_result()
    rows = room.rows_of(IDS["box"])
    smear, gaussians = rows[0], room.scene.gaussians
    gaussians.log_scales[smear], gaussians.opacity_logits[smear] = 0, -2
    room = replace(room, scene=replace(room.scene, gaussians=replace(gaussians)))

    def widths(name, *objects, **options):
        paths = export_objects(room, tmp_path / name, objects, **options)
        return {path.stem: read_ply(path)["scale_0"] for path in paths}

    assert widths("alone.ply", IDS["box"])["alone"].max() < -2
    assert len(widths("exact.ply", IDS["box"], exact=True)["exact"]) == len(rows)
    assert len(widths("rest.ply", IDS["box"], invert=True)["rest"]) == len(room.labels) - len(rows)
    assert widths("other.ply", IDS["vase"], invert=True)["other"].max() == 0
    each = widths("each", separate=True)
    assert each["haze"].max() == 0 and sum(map(len, each.values())) == len(room.labels)


def test_separate_upright_files_go_together_again(tmp_path):
    room = room_result()
    options = {"separate": True, "coordinates": "upright", "up": "z", "scale": 2.0, "exact": True}
    export_objects(room, tmp_path, only="objects", **options)
    (rest,) = export_objects(
        room, tmp_path / "rest.ply", only="objects", invert=True, **options | {"separate": False}
    )
    record = json.loads((tmp_path / "placements.json").read_text())
    assert (record["up"], record["scale"], len(record["objects"])) == ([0, 0, 1], 2, 4)
    whole, means = np.array(record["scene_to_upright"]), room.scene.gaussians.means
    upright = means @ whole[:3, :3].T + whole[:3, 3]
    assert np.allclose(upright[:, 2], 2 * (means @ TURN)[:, 2], atol=1e-3)
    assert np.allclose(read_scene(rest).gaussians.means, upright[room.labels > 4], atol=1e-4)
    for entry in record["objects"]:
        own, back = read_scene(tmp_path / entry["file"]).gaussians.means, np.array(entry["file_to_scene"])
        assert abs(own[:, 2].min()) < 1e-4
        assert np.allclose(own + entry["position"], upright[room.rows_of(entry["id"])], atol=1e-4)
        assert np.allclose(own @ back[:3, :3].T + back[:3, 3], means[room.rows_of(entry["id"])], atol=1e-4)
    vase = read_scene(tmp_path / "004.ply").gaussians.means
    assert np.allclose(vase.mean(axis=0)[:2], 0, atol=0.01) and vase[:, 2].max() == pytest.approx(
        0.6, abs=1e-3
    )


def test_a_second_export_to_a_folder_keeps_the_first_placements(result, tmp_path):
    for label in (1, 2):
        export_objects(result, tmp_path / "out", [label], separate=True, coordinates="upright")
    records = [json.loads((tmp_path / f"out/placements{end}.json").read_text()) for end in ("", "-2")]
    assert [record["objects"][0]["id"] for record in records] == [1, 2]


def test_scale_alone_keeps_the_scenes_frame(result):
    splats = to_splats(result, scale=0.5, sh_degree=0)
    assert np.allclose(splats["means"], gaussians().means / 2)
    assert np.allclose(splats["scales"].exp(), gaussians().scales / 2)
    assert splats["shN"].shape[1] == 0


def test_a_glb_has_a_named_node_for_each_object(result, tmp_path):
    (path,) = export_objects(result.rename([2], "lamp"), tmp_path / "out.glb", only="objects")
    data = path.read_bytes()
    document = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    assert [node["name"] for node in document["nodes"]] == ["object 1", "lamp"]


def test_filled_rows_are_marked_and_lie_in_the_hole(tmp_path):
    room = room_result()
    inside = (abs(room.scene.gaussians.means @ TURN - [-1.75, 1.25, 0]) < [0.25, 0.25, 0.01]).all(axis=1)
    holed, ids = room.isolate(inside & (room.labels != IDS["box"]))
    holed = holed.merge([*ids, IDS["box"]])
    (box,) = holed.find(point=TURN @ [-1.75, 1.25, 0.5])
    (path,) = export_objects(holed, tmp_path / "filled.ply", [box], invert=True, fill=True)
    is_new = read_ply(path)["filled"] == 1
    offsets = abs(read_scene(path).gaussians.means @ TURN - [-1.75, 1.25, 0])
    in_hole = (offsets < [0.2, 0.2, 0.02]).all(axis=1)
    assert in_hole.sum() > 20 and is_new[in_hole].all() and is_new.mean() < 0.1
    assert len(to_splats(holed, [box], invert=True, fill=True)["means"]) == len(is_new)


def test_a_hole_that_stays_open_is_told_of(result, tmp_path):
    with pytest.warns(UserWarning, match="No surface fits around object 1"):
        export_objects(result, tmp_path / "out.ply", [1], invert=True, fill=True)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("in.ply", {}, "in the way"),
        ("in.ply/out.ply", {}, "cannot write"),
        ("out.ply", {"objects": [9]}, "no object 9"),
        ("out.ply", {"objects": [0]}, "no object 0"),
        ("out.ply", {"objects": "12"}, "must be a list"),
        ("out.ply", {"objects": [3], "only": "objects"}, "no Gaussians"),
        ("out.ply", {"invert": True}, "needs objects"),
        ("out.ply", {"only": "moving"}, "not 4D"),
        ("out.ply", {"only": "chairs"}, "must be one of"),
        ("out.ply", {"time": 0.5}, "not 4D"),
        ("out", {"frames": 3}, "not 4D"),
        ("out", {"frames": 1}, "from 2"),
        ("out", {"frames": 3, "time": 0}, "not both"),
        ("out.ply", {"separate": True}, "need a folder"),
        ("out.ply", {"up": "z"}, "upright"),
        ("out.ply", {"coordinates": "dataset"}, "no transform"),
        ("out.ply", {"format": "spz"}, "does not go with"),
        ("out.ply", {"sh_degree": 7}, "0, 1, 2 or 3"),
        ("out.spz", {"labelled": True}, "only a PLY"),
        ("out.splat", {"sh_degree": 1}, "no spherical"),
        ("out.obj", {}, "name ends in"),
        ("out.ply", {"scale": 0}, "scale must be"),
        ("out.ply", {"scale": float("nan")}, "scale must be"),
        ("out.ply", {"fill": True}, "needs invert"),
        ("out.ply", {"fill": True, "objects": [1]}, "needs invert"),
        ("out", {"fill": True, "objects": [1], "invert": True, "separate": True}, "do not go with"),
        ("out.ply", {"only": "subject", "objects": [1]}, "takes no list"),
        ("out.ply", {"format": "mesh"}, "does not go with"),
        ("out", {"format": "mjcf", "sh_degree": 0}, "no effect"),
        ("out", {"format": "mesh", "only": "background"}, "holds no objects"),
        ("out", {"format": "nerfstudio"}, "not a nerfstudio run"),
        ("out", {"format": "nerfstudio", "separate": True}, "no effect"),
    ],
)
def test_refusals_write_nothing(result, tmp_path, name, options, message):
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        export_objects(result, tmp_path / name, **options)
    assert contents(tmp_path) == before
