"""Real processes on one result folder: none loses another's work, and `kill -9` leaves it whole."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from small_results import LABELS, contents, file_result, reassembled

from intrinsic_gs_ns import load_labels, load_result
from intrinsic_gs_ns.result.cache import read_cache, write_cache

PRELUDE = """
import itertools, os, signal, sys
import numpy as np
from intrinsic_gs_ns import InputError, load_labels, load_result
from intrinsic_gs_ns.files import staging
from intrinsic_gs_ns.result import saving
saving._write_pictures = lambda folder, _: (folder / "overview.png").write_bytes(b"")
folder = sys.argv[1]
"""
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")


@pytest.fixture
def saved(tmp_path):
    return file_result(tmp_path / "in.ply").save(tmp_path / "out")


def start(code, *arguments):
    command = [sys.executable, "-c", PRELUDE + code, *map(str, arguments)]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)


def finish(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return output


def assert_whole(folder, source):
    """The folder's files agree with each other, with its edits and with the input."""
    assert np.array_equal(np.load(folder / "labels.npy"), load_labels(folder))
    assert reassembled(folder).tobytes() == source.scene.records.tobytes()


def test_writers_and_readers_at_once_lose_nothing(saved):
    code = """
result, label = load_result(folder), int(sys.argv[2])
for count in range(6):
    result = result.commit(lambda now: now.rename([label], f"name {count}")).refresh()
"""
    writers = [start(code, saved.folder, label) for label in (1, 2, 4)]
    while any(writer.poll() is None for writer in writers):
        assert np.array_equal(load_labels(saved.folder), LABELS)
        time.sleep(0.01)
    for writer in writers:
        finish(writer)
    listed = json.loads((saved.folder / "objects.json").read_text())
    assert [entry["name"] for entry in listed["objects"]] == ["name 5", "name 5", "background 3", "name 5"]
    assert listed["edits"] == len(load_result(saved.folder).edits) == 18


def test_two_runs_into_one_folder_leave_one_of_them_with_the_edits_made_meanwhile(saved):
    code = """
result = load_result(folder).at(float(sys.argv[2]))
for _ in range(4):
    result.save(folder)
"""
    runs, made = [start(code, saved.folder, level) for level in (-4, 4)], 0
    while any(run.poll() is None for run in runs) and made < 200:
        saved = saved.commit(lambda now, made=made: now.set_up([1, made, 0]))
        made += 1
        assert load_result(saved.folder).granularity in (-4, 0, 4)
        time.sleep(0.05)
    for run in runs:
        finish(run)
    assert len(load_result(saved.folder).edits) == made
    assert_whole(saved.folder, saved)


KILLED_AT_A_MOVE = """
calls, move = itertools.count(), staging._move
def dying(*arguments):
    if next(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    move(*arguments)
staging._move = dying
"""


@needs_posix
@pytest.mark.parametrize("step", [0, 5, 12])
def test_an_edit_outlives_a_kill_and_the_next_command_finishes_the_files(saved, step):
    killed = start(
        KILLED_AT_A_MOVE + "load_result(folder).merge([1, 2]).delete([4]).save()", saved.folder, step
    )
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    assert [entry.id for entry in load_result(saved.folder).objects] == [1, 3]
    assert_whole(saved.folder, saved)
    assert not list(saved.folder.glob(".intrinsic*"))


@needs_posix
@pytest.mark.parametrize("step", [None, 4, 17])
def test_a_folder_that_cannot_be_written_is_read_whole_even_after_a_kill(saved, step):
    edited = saved.rename([1], "cup").save()
    if step is not None:
        killed = start(KILLED_AT_A_MOVE + "load_result(folder).at(-4).save(folder)", saved.folder, step)
        killed.communicate()
        assert killed.returncode == -signal.SIGKILL
    (saved.folder.parent / "in.ply").unlink()
    paths = [saved.folder, *saved.folder.rglob("*")]
    for path in paths:
        path.chmod(0o555 if path.is_dir() else 0o444)
    before = contents(saved.folder)
    # Permissions do not bind root, so the reader gives that up, once it has imported all that it needs.
    code = """
load_result(sys.argv[2]).set_up("x").save()
os.chdir(folder)
from intrinsic_gs_ns.result import loading
loading.absolute = __import__("pathlib").Path
if os.geteuid() == 0:
    os.setuid(65534)
result = load_result(".")
print(result.granularity, [entry.name for entry in result.objects], len(result.scene.gaussians))
try:
    result.delete([1]).save()
except InputError as error:
    print(error)
"""
    warm_up = edited.save(saved.folder.parent / "warm-up").folder
    shown, refusal = finish(start(code, saved.folder, warm_up)).splitlines()
    assert shown == f"0.0 {[entry.name for entry in edited.objects]} {len(LABELS)}"
    assert refusal.startswith("cannot write")
    assert contents(saved.folder) == before
    for path in paths:
        path.chmod(0o755)


def test_results_that_were_opened_together_keep_each_others_edits(saved):
    first, second = saved.rename([1], "sofa"), saved.delete([4]).at(-4)
    for result in (first, second, first):
        latest = result.save()
    assert (latest.granularity, latest.edits) == (-4, (*first.edits, *second.edits))
    assert first.undo().save().edits == second.edits


def test_only_the_files_whose_rows_changed_are_written_again(saved):
    def stamps():
        return {path.name: path.stat().st_mtime_ns for path in saved.folder.glob("*/*.ply")}

    for path in saved.folder.glob("*/*.ply"):
        os.utime(path, ns=(0, 0))
    (saved.folder / "objects/002.ply").unlink()
    saved.merge([3, 4]).set_kind([3], "background").rename([1], "sofa").save()
    rewritten = {name for name, stamp in stamps().items() if stamp} - {"haze.ply"}
    assert rewritten == {"002.ply", "003.ply"} and "004.ply" not in stamps()
    assert_whole(saved.folder, saved)


@pytest.mark.parametrize("seed", range(3))
def test_the_folder_reassembles_after_any_edits(saved, seed):
    random, result = np.random.default_rng(seed), saved
    for _ in range(12):
        ids = random.permutation([entry.id for entry in result.objects])
        changes = [
            lambda now, ids=ids: now.merge(ids[:2]),
            lambda now, ids=ids: now.set_kind(ids[:1], random.choice(["object", "floater"])),
            lambda now, ids=ids: now.delete(ids[:1]) if len(ids) > 2 else now.undo(),
            lambda now: now.at(random.integers(-4, 5)),
            lambda now: now.isolate(random.random(len(LABELS)) < 0.5 * (now.labels > 0))[0],
        ]
        result = load_result(saved.folder).commit(changes[random.integers(len(changes))]).refresh()
        assert_whole(saved.folder, saved)
    (saved.folder / "edits.json").unlink(missing_ok=True)
    assert np.array_equal(load_result(saved.folder).labels, saved.at(result.granularity).labels)
    assert_whole(saved.folder, saved)


def test_a_file_that_the_user_changed_is_never_overwritten_and_the_edit_is_kept(saved):
    mine = saved.folder / "objects/002.ply"
    mine.write_bytes(b"cleaned in another tool")
    saved.commit(lambda now: now.merge([1, 2]))
    assert "002.ply was changed" in load_result(saved.folder).scene.notes[0]
    assert mine.rename(saved.folder / "mine.txt").read_bytes() == b"cleaned in another tool"
    assert len(load_result(saved.folder).objects) == 3
    assert_whole(saved.folder, saved)


def test_a_cache_is_added_to_and_is_never_fatal(saved, tmp_path):
    for key, value in itertools.pairwise("abc"):
        write_cache(saved, "words", {key: np.array([ord(value)])})
    assert {key: array.tolist() for key, array in read_cache(saved, "words").items()} == {
        "a": [98],
        "b": [99],
    }
    assert read_cache(file_result(tmp_path / "other.ply", seed=2).save(saved.folder), "words") == {}
    (saved.folder / "cache/words.npz").write_bytes(b"damaged")
    assert read_cache(saved, "words") == {}
