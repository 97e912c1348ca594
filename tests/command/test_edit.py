import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from small_results import BLOB_OF_ROW, LABELS, contents, file_result, reassembled

from intrinsic_gs_ns import load_result
from intrinsic_gs_ns.command import main


@pytest.fixture
def folder(tmp_path):
    return file_result(tmp_path / "in.ply").save(tmp_path / "out").folder


def edit(folder, words):
    return main(["edit", str(folder), *words.split()])


def listed(folder):
    return {
        e["id"]: (e["name"], e["kind"]) for e in json.loads((folder / "objects.json").read_text())["objects"]
    }


def test_a_command_is_one_edit_that_the_files_follow(folder, capsys):
    automatic = listed(folder)
    assert edit(folder, "--objects 2 --box 1 -1 -1 3 1 1 --merge --name floor --kind background") == 0
    assert capsys.readouterr().out.startswith("Merged object 2 and background 3 into object 3. Set the kind")
    assert listed(folder) == {1: automatic[1], 3: ("floor", "background"), 4: automatic[4]}
    assert np.array_equal(np.load(folder / "labels.npy"), np.where(LABELS == 2, 3, LABELS))
    assert edit(folder, "--undo") == 0 and listed(folder) == automatic
    assert edit(folder, "--redo") == 0 and listed(folder)[3] == ("floor", "background")


def test_the_part_at_a_point_is_cut_off_and_named(folder):
    assert edit(folder, "--point -2.2 0 0 --split --name cup") == 0
    result = load_result(folder)
    assert np.array_equal(result.rows_of(*result.find(["cup"])), np.flatnonzero(BLOB_OF_ROW == 0))


def test_crumbs_are_deleted_by_size_and_stay_in_the_trash(folder):
    assert edit(folder, "--max-size 10 --delete") == 0
    assert list(listed(folder)) == [1, 2, 3]
    assert np.array_equal(reassembled(folder)["row"], np.arange(len(LABELS)))


def test_granularity_and_up_are_kept_and_the_pictures_redrawn(folder):
    picture = (folder / "objects.png").read_bytes()
    assert edit(folder, "--granularity -4 --up 0 -2 0") == 0
    result = load_result(folder)
    assert (result.granularity, result.up.tolist(), len(listed(folder))) == (-4, [0, -1, 0], 5)
    assert (folder / "objects.png").read_bytes() != picture


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "say what to do"),
        ("--objects 1", "say what to do"),
        ("--delete", "choose what to edit"),
        ("--objects 1 --merge --split", "do not go together"),
        ("--objects 1 --undo", "takes no objects"),
        ("--objects 1 --delete --name x", "no name or kind"),
        ("--objects 1 9 --delete", "no object '9'"),
        ("--objects 1 2 --merge --name 12", "taken for an id"),
        ("--objects 2 --split", "no parts"),
        ("--point 1e30 0 0 --delete", "finite numbers"),
        ("--up sideways", "up must be"),
        ("--up 0 0 0", "not zero"),
        ("--undo", "nothing to undo"),
    ],
)
def test_a_slip_gets_one_line_and_changes_nothing(folder, capsys, words, message):
    before = contents(folder)
    assert edit(folder, words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and contents(folder) == before


def test_commands_at_once_lose_nothing(folder):
    jobs = [
        "--objects 1 --name sofa",
        "--objects 2 --name cup",
        "--objects 3 --kind floater",
        "--objects 4 --delete",
    ]
    command = [sys.executable, "-m", "intrinsic_gs_ns", "edit", str(folder)]
    running = [subprocess.Popen(command + job.split(), cwd=Path(__file__).parents[2]) for job in jobs]
    assert [process.wait() for process in running] == [0] * 4
    assert listed(folder) == {1: ("sofa", "object"), 2: ("cup", "object"), 3: ("floater 3", "floater")}
