"""What a result folder holds, and that it loads again."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from small_results import (
    LABELS,
    camera,
    columns,
    contents,
    file_result,
    gaussians,
    grouping,
    memory_result,
    reassembled,
    rows_of,
    write_columns,
)

from intrinsic_gs_ns import InputError, Result, load_labels, load_result, read_scene
from intrinsic_gs_ns.formats import ply
from intrinsic_gs_ns.result import palette
from intrinsic_gs_ns.result.edits import Rename
from intrinsic_gs_ns.scene import INRIA_RULES

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("options", [{}, {"byte_order": ">"}, {"text": True}])
@pytest.mark.parametrize("seed", range(3))
def test_objects_reassemble_to_the_input_bit_for_bit(tmp_path, monkeypatch, options, seed):
    monkeypatch.setattr(ply, "_BLOCK", 32)
    random = np.random.default_rng(seed)
    properties = columns(gaussians(rest=[0, 3, 15][seed]))
    properties["opacity"][:3] = np.inf
    properties["x"][LABELS == 0] = np.nan
    properties["x"] = properties["x"].astype(["f4", "f8"][seed % 2])
    properties |= {
        f"extra_{code}": random.integers(100, size=len(LABELS)).astype(code) for code in ("u1", "i4", "f8")
    }
    shuffled = {name: properties[name] for name in random.permutation(list(properties))}
    source = write_columns(tmp_path / "in.ply", shuffled, **options)
    Result(read_scene(source), grouping()).save(tmp_path / "out")
    whole = reassembled(tmp_path / "out")
    assert whole.dtype.names == tuple(shuffled)
    for name, column in shuffled.items():
        assert whole[name].dtype == column.dtype
        assert whole[name].tobytes() == column.tobytes()


def test_byte_colours_are_converted_and_two_scales_stay_two(tmp_path):
    properties = {k: v for k, v in columns(gaussians(rest=0)).items() if k[:4] != "f_dc" and k != "scale_2"}
    properties |= {name: np.full(len(LABELS), 204, "u1") for name in ("red", "green", "blue")}
    Result(read_scene(write_columns(tmp_path / "in.ply", properties)), grouping()).save(tmp_path / "out")
    whole = reassembled(tmp_path / "out")
    assert np.allclose(0.5 + 0.2820948 * whole["f_dc_1"], 0.8)
    assert "scale_2" not in whole.dtype.names
    assert all(np.array_equal(whole[name], column) for name, column in properties.items())


def test_a_4d_scene_is_written_at_its_middle_time(tmp_path):
    result = memory_result(moving=True).save(tmp_path)
    expected = columns(gaussians())
    expected["z"] = expected["z"] + np.float32(0.5) * (LABELS == 2)
    whole = reassembled(result.folder)
    assert all(np.array_equal(whole[name], column) for name, column in expected.items())


def test_overview_shows_each_object_in_its_colour(tmp_path):
    memory_result().save(tmp_path)
    right = np.asarray(Image.open(tmp_path / "overview.png"), float)[2:-2, 70:-2]
    for label, x in [(1, 14), (2, 32), (3, 51)]:
        seen, colour = right[24, x], palette(4)[label].astype(float)
        assert np.allclose(seen / seen.sum(), colour / colour.sum(), atol=0.02)


def test_round_trip_with_edits(tmp_path):
    result = file_result(tmp_path / "in.ply").at(-2).with_edits([Rename(rows_of(1), "é/<b>")])
    result.save(tmp_path / "out")
    loaded = load_result(tmp_path / "out")
    assert (loaded.granularity, loaded.edits, loaded.objects) == (-2, result.edits, result.objects)
    assert np.array_equal(np.load(tmp_path / "out/labels.npy"), result.labels)
    (tmp_path / "in.ply").unlink()
    assert np.array_equal(load_labels(tmp_path / "out"), result.labels)
    assert np.array_equal(load_labels(tmp_path / "out", granularity=3), result.at(3).labels)


def test_a_scene_from_memory_loads_without_its_tensors(tmp_path):
    result = memory_result(moving=True).save(tmp_path)
    loaded = load_result(tmp_path)
    assert loaded.objects == result.objects
    assert np.array_equal(loaded.scene.cameras[0].world_to_camera, result.scene.cameras[0].world_to_camera)
    assert "middle time" in loaded.scene.notes[0]
    assert load_result(tmp_path, source=result.scene).scene.motion is not None
    with pytest.raises(InputError, match="not the one"):
        load_result(tmp_path, source=replace(result.scene, gaussians=gaussians(seed=2)))
    loaded.with_edits([Rename(rows_of(1), "cup")]).save()
    assert load_result(load_result(tmp_path).save(tmp_path / "copy").folder).objects[0].name == "cup"


def test_format_1_opens_whole_and_is_upgraded_by_an_edit(tmp_path):
    """The folder was saved by release 0.1.0, and must never be regenerated."""
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    result, old = load_result(tmp_path / "result"), contents(FORMAT_1 / "result")
    assert np.array_equal(result.labels, LABELS)
    assert [entry.name for entry in result.objects] == ["cup", "object 2", "background 3", "floater 4"]
    assert len(result.at(-4).with_edits([]).objects) == 5
    assert result.undo().message == 'Undid: Rename to "cup".'
    assert contents(result.folder) == old

    (tmp_path / "scene.ply").unlink()
    load_result(result.folder).delete([4]).save()
    new = contents(result.folder)
    assert reassembled(result.folder).tobytes() == result.scene.records.tobytes()
    before, after = (json.loads(files["objects.json"]) for files in (old, new))
    assert [entry["name"] for entry in after["objects"]] == ["cup", "object 2", "background 3"]
    assert all(after[key] == before[key] for key in before if key not in ("format_version", "objects"))
    assert before["objects"][0].keys() <= after["objects"][0].keys()


def test_format_2_opens_whole(tmp_path):
    """The folder must never be regenerated. Its source and its two large pictures are left out."""
    shutil.copytree(FORMAT_1.with_name("format_2"), tmp_path, dirs_exist_ok=True)
    before, result = contents(tmp_path), load_result(tmp_path / "result")
    assert [(o.id, o.name, o.named_by, o.kind, o.size, o.haze) for o in result.objects] == [
        (2, "ball", "model", "object", 50, 4),
        (3, "table", "model", "background", 130, 0),
        (5, "cup", "user", "object", 30, 1),
    ]
    assert (result.granularity, result.up.tolist(), len(result.scene.cameras)) == (-0.5, [0, 0, 1], 1)
    assert np.array_equal(result.scene.gaussians.means, gaussians().means)
    assert result.redo().object(2).name == "undone"
    assert np.array_equal(result.with_edits([]).labels, LABELS)
    assert before.items() <= contents(tmp_path).items()


@pytest.mark.parametrize("place", ["together", "beside", "inside", "result only"])
def test_a_moved_source_is_found_again(tmp_path, place):
    (tmp_path / "a/scans").mkdir(parents=True)
    file_result(tmp_path / "a/scans/in.ply").save(tmp_path / "a/out")
    folder = tmp_path / "a/out"
    if place == "together":
        folder = (tmp_path / "a").rename(tmp_path / "b") / "out"
    elif place == "result only":
        folder = folder.rename(tmp_path / "elsewhere")
    else:
        (tmp_path / "a/scans/in.ply").rename((folder if place == "inside" else folder.parent) / "in.ply")
    assert np.array_equal(load_result(folder).scene.gaussians.means, gaussians().means)


@pytest.mark.parametrize("fate", ["deleted", "trained on"])
def test_a_static_result_outlives_its_source(tmp_path, fate):
    result = file_result(tmp_path / "in.ply")
    view = camera(photo=tmp_path / "a.png", distortion=(0.1, 0.0))
    result = replace(result, scene=replace(result.scene, cameras=(view,), rules=INRIA_RULES))
    result.delete([2]).at(-4).save(tmp_path / "out")
    (tmp_path / "in.ply").unlink()
    if fate == "trained on":
        file_result(tmp_path / "in.ply", seed=2)
    loaded = load_result(tmp_path / "out")
    assert "own PLYs" in loaded.scene.notes[0] and loaded.scene.rules == INRIA_RULES
    assert (loaded.scene.cameras[0].photo, loaded.scene.cameras[0].distortion) == (view.photo, (0.1, 0.0))
    loaded.undo().at(0).save().save(tmp_path / "copy")
    for name in ("out", "copy"):
        again = load_result(tmp_path / name)
        assert np.array_equal(again.labels, LABELS)
        assert again.scene.records.tobytes() == result.scene.records.tobytes()


def test_a_lost_source_is_asked_for_if_the_plys_cannot_stand_for_it(tmp_path):
    file_result(tmp_path / "in.ply").save(tmp_path / "out")
    (tmp_path / "in.ply").rename(tmp_path / "renamed.ply")
    shutil.copy(tmp_path / "out/objects/001.ply", tmp_path / "out/objects/002.ply")
    with pytest.raises(InputError, match=r"in\.ply.*not found.*--source.*002\.ply was changed"):
        load_result(tmp_path / "out")
    file_result(tmp_path / "in.ply", seed=2)
    with pytest.raises(InputError, match=r"in\.ply differs"):
        load_result(tmp_path / "out", source=tmp_path / "in.ply")
    assert len(load_result(tmp_path / "out", source=tmp_path / "renamed.ply").objects) == 4


def test_a_damaged_folder_gives_one_line(tmp_path):
    folder = file_result(tmp_path / "in.ply").save(tmp_path / "out").folder
    random = np.random.default_rng(0)
    for name in ("objects.json", "grouping.npz"):
        whole = (folder / name).read_bytes()
        for damaged in [
            b"",
            b"[]",
            b"{}",
            *(whole[:end] for end in random.integers(len(whole) - 30, size=10)),
        ]:
            (folder / name).write_bytes(damaged)
            with pytest.raises(InputError, match=name):
                load_result(folder)
        (folder / name).write_bytes(whole)
    np.savez(folder / "grouping.npz", **dict(np.load(folder / "grouping.npz")) | {"merges": [[0, 6], [5, 2]]})
    with pytest.raises(InputError, match="do not fit"):
        load_result(folder)


def test_other_versions_are_refused_and_editors_encodings_read(tmp_path):
    summary = memory_result().save(tmp_path).folder / "objects.json"
    text = summary.read_text()
    summary.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert np.array_equal(load_result(tmp_path).labels, LABELS)
    summary.write_text(text.replace('"format_version": 2', '"format_version": 3'))
    with pytest.raises(InputError, match="format version 3"):
        load_result(tmp_path)
