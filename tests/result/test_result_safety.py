"""A save never loses anything: not the user's files, the earlier result, or edits."""

import errno
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from small_results import contents, file_result, grouping, memory_result, rows_of

from intrinsic_gs_ns import InputError, Result, load_result, read_scene
from intrinsic_gs_ns.files import staging
from intrinsic_gs_ns.result import overview, saving
from intrinsic_gs_ns.result.edits import Delete, Rename


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "pictures", lambda _: {"overview.png": np.zeros((1, 1, 3), np.uint8)})
    return file_result(tmp_path / "in.ply").save(tmp_path / "out")


def test_a_rerun_replaces_its_own_files_and_keeps_the_users(saved):
    for name in ("notes.txt", "objects/mine.ply"):
        (saved.folder / name).write_text("mine")
    saved.at(4).save(saved.folder)
    found = contents(saved.folder)
    assert found["notes.txt"] == found["objects/mine.ply"] == b"mine"
    assert [name[8:-4] for name in sorted(found) if name.endswith(".ply") and "haze" not in name] == [
        "001",
        "002",
        "003",
        "mine",
        "unassigned",
    ]
    assert not [name for name in found if name.startswith(".intrinsic")]


@pytest.mark.parametrize("name", ["overview.png", "objects/004.ply", "objects.json", "objects/005.ply"])
def test_a_changed_or_foreign_file_in_the_way_stops_the_save(saved, name):
    path = saved.folder / name
    path.write_bytes(path.read_bytes()[:-1] + b" " if path.exists() else b"mine")
    before = contents(saved.folder)
    with pytest.raises(InputError, match=path.name):
        saved.at(-4).save(saved.folder)
    assert contents(saved.folder) == before


@pytest.mark.parametrize(
    "name", ["labels.npy", "objects.json", "checksums.json", "edits.json", "objects", "scene.npz"]
)
def test_a_folder_of_the_users_own_is_not_taken_for_a_result(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError):
        memory_result().save(tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


def test_checksums_cannot_name_files_outside_the_folder(saved):
    listed = json.loads((saved.folder / "checksums.json").read_text())
    outside = shutil.copy(saved.folder / "labels.npy", saved.folder.parent)
    listed |= dict.fromkeys(["../labels.npy", outside], listed["labels.npy"])
    (saved.folder / "checksums.json").write_text(json.dumps(listed))
    saved.save(saved.folder)
    assert Path(outside).exists()


def test_a_result_never_replaces_its_own_input(saved):
    inner = Result(read_scene(saved.folder / "objects/001.ply"), grouping())
    with pytest.raises(InputError, match="own input"):
        inner.save(saved.folder)


def test_a_rerun_keeps_edits_and_another_scene_is_refused(saved, tmp_path):
    edits = (Rename(rows_of(1), "cup"),)
    saved.with_edits(edits).save()
    assert saved.at(2).save(saved.folder).edits == load_result(saved.folder).edits == edits
    before = contents(saved.folder)
    with pytest.raises(InputError, match="other edits"):
        Result(saved.scene, saved.grouping, edits=(Delete(rows_of(2)),)).save(saved.folder)
    with pytest.raises(InputError, match="edits of another scene"):
        file_result(tmp_path / "other.ply", seed=2).save(saved.folder)
    assert contents(saved.folder) == before


def test_edits_are_not_saved_into_another_scenes_result(saved, tmp_path):
    file_result(tmp_path / "other.ply", seed=2).save(saved.folder)
    with pytest.raises(InputError, match="another scene"):
        saved.with_edits([Delete(rows_of(2))]).save()


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_leaves_nothing_behind(saved, monkeypatch, tmp_path, code):
    def fail(*_):
        raise OSError(code, "the disk refuses")

    before = contents(tmp_path)
    monkeypatch.setattr(saving, "write_grouping", fail)
    for folder in (saved.folder, tmp_path / "new/deeper"):
        with pytest.raises(InputError, match=f"cannot write .*{folder.name}: the disk refuses"):
            saved.at(4).save(folder)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("killed", [False, True])
def test_a_stop_at_any_step_of_the_swap_leaves_the_earlier_result(saved, monkeypatch, killed):
    before, move = contents(saved.folder), staging._move
    for step in itertools.count():
        calls = itertools.count()

        def stopping(*arguments, calls=calls, step=step):
            if next(calls) == step:
                raise KeyboardInterrupt
            move(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(staging, "_move", stopping)
            if killed:  # no clean-up runs, so the next reader has to recover
                patch.setattr(staging, "_undo", lambda *_: None)
            try:
                saved.at(-4).save(saved.folder)
                break
            except KeyboardInterrupt:
                pass
        (saved.folder / ".state.lock").touch()  # as a killed holder leaves it with any release of filelock
        assert load_result(saved.folder).granularity == 0
        assert {name: data for name, data in contents(saved.folder).items() if name in before} == before
        with staging.staged(saved.folder):
            pass
        assert contents(saved.folder) == before
    assert step > 20
