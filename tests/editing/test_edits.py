import base64
import json
import zlib

import numpy as np
import pytest

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.result.edits import (
    Delete,
    Merge,
    Rename,
    Rows,
    SetKind,
    SetUp,
    Split,
    Step,
    Suggest,
    apply_edits,
)
from intrinsic_gs_ns.result.history import History, read_history

LABELS = np.array([1, 1, 1, 1, 2, 2, 2, 3, 3, 0], np.int32)


def rows(*indices):
    return Rows.of(np.isin(np.arange(len(LABELS)), indices))


EDITS = (
    Rename(rows(7, 8), "tasse à café"),
    Split((rows(0, 1), rows(2, 3))),
    Merge(rows(2, 3, 4)),
    Delete(rows(6)),
)


def test_a_merge_keeps_the_number_of_the_largest_and_leaves_the_input_alone():
    labels = LABELS.copy()
    edited = apply_edits(labels, [Merge(rows(4, 5, 6, 7, 8))])
    assert edited.labels.tolist() == [1, 1, 1, 1, 2, 2, 2, 2, 2, 0]
    assert list(edited.origins) == [2]
    assert np.array_equal(labels, LABELS)


def test_a_name_outlives_a_merge_and_goes_with_the_first_part_of_a_split():
    edits = [Rename(rows(7, 8), "cup"), Merge(rows(4, 5, 6, 7, 8)), Split((rows(8), rows(4, 5, 6, 7)))]
    edited = apply_edits(LABELS, edits)
    assert edited.labels.tolist() == [1, 1, 1, 1, 4, 4, 4, 4, 3, 0]
    assert edited.names == {3: "cup"}


def test_deleted_rows_lose_their_label_and_name():
    edited = apply_edits(LABELS, [Rename(rows(7, 8), "cup"), Delete(rows(7, 8))])
    assert np.flatnonzero(edited.deleted).tolist() == [7, 8]
    assert edited.labels[7:].tolist() == [0, 0, 0]
    assert not edited.names and not edited.origins


@pytest.mark.parametrize("seed", range(5))
def test_an_edited_object_is_the_same_over_any_automatic_labels(seed):
    edited = apply_edits(np.random.default_rng(seed).integers(0, seed + 2, len(LABELS)), EDITS)
    objects = {tuple(np.flatnonzero(edited.labels == k)): edited.names.get(k) for k in edited.origins}
    assert objects == {(7, 8): "tasse à café", (0, 1): None, (2, 3, 4): None}


def test_a_models_names_go_to_what_coincides_with_their_rows_and_yield_to_the_users():
    batch = Suggest.of(["sofa", "lamp", "cup"], "a model", LABELS)
    edited = apply_edits(LABELS, [batch, Rename(rows(4, 5, 6), "mine")])
    assert (edited.suggested, edited.names, list(edited.origins)) == ({1: "sofa", 3: "cup"}, {2: "mine"}, [2])
    finer = np.array([1, 1, 1, 5, 2, 3, 4, 6, 6, 6])
    assert apply_edits(finer, [batch]).suggested == {1: "sofa", 6: "cup"}
    cleared = [batch, Rename(rows(7, 8), "")]
    assert 3 not in apply_edits(LABELS, cleared).suggested
    assert apply_edits(LABELS, [*cleared, batch]).suggested[3] == "cup"


HISTORY = History(
    (*EDITS, Step((SetKind(rows(9), "floater"), SetUp((0.0, 0.6, 0.8)), SetUp(None)), "Did a thing.")),
    (Suggest.of(["a", "b", "ç"], "a model", LABELS),),
    -1.5,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_edits_return_from_their_file(tmp_path, encoding):
    path = tmp_path / "edits.json"
    assert read_history(path, len(LABELS), 2.0) == History(granularity=2.0)
    path.write_text(HISTORY.to_json(len(LABELS)).decode(), encoding, newline="\r\n")
    assert read_history(path, len(LABELS), 2.0) == HISTORY


def test_the_changes_of_two_writers_are_joined():
    a, b, c, d = EDITS
    base = History((a, b))
    assert History((a, b, c)).rebased(base, History((a, b, d), (), 1.0)) == History((a, b, d, c), (), 1.0)
    assert History((a,), (b,)).rebased(base, History((a, b, d))) == History((a, d), (b,))
    assert History((a, b, c), (), 2.0).rebased(base, History((a,), (b,))) == History((a, c), (), 2.0)
    assert History((a, b, c)).rebased(base, History((a, b, c))) == History((a, b, c))
    assert History((a, b), (c,)).rebased(base, History((a, b, c))) == History((a, b), (c,))


@pytest.mark.parametrize(
    "change",
    [
        {"rows": 11},
        {"format_version": 3},
        {"granularity": 9},
        {"granularity": None},
        {"undone": [{"kind": "set up", "to": [0, 0, 0]}]},
        {"undone": [{"kind": "set up", "to": ["a", {}, None]}]},
        {"edits": [{"kind": "delete", "rows": base64.b64encode(zlib.compress(b"\0\1")).decode()}]},
        {"edits": 3},
        {"edits": [{"kind": "paint"}]},
        {"edits": [{"kind": "merge", "rows": "AAAA"}]},
        {"edits": [{"kind": "split", "parts": [1]}]},
        {"edits": [{"kind": "merge", "rows": base64.b64encode(zlib.compress(b"\xff" * 10**6)).decode()}]},
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, change):
    path = tmp_path / "edits.json"
    path.write_text(json.dumps(json.loads(HISTORY.to_json(len(LABELS))) | change))
    with pytest.raises(InputError, match=r"edits\.json"):
        read_history(path, len(LABELS), 0.0)
