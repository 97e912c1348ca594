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
    Split,
    apply_edits,
    edits_to_json,
    read_edits,
)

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
    assert edited.changed == {2}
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
    assert not edited.names and not edited.changed


@pytest.mark.parametrize("seed", range(5))
def test_an_edited_object_is_the_same_over_any_automatic_labels(seed):
    edited = apply_edits(np.random.default_rng(seed).integers(0, seed + 2, len(LABELS)), EDITS)
    objects = {tuple(np.flatnonzero(edited.labels == k)): edited.names.get(k) for k in edited.changed}
    assert objects == {(7, 8): "tasse à café", (0, 1): None, (2, 3, 4): None}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_edits_return_from_their_file(tmp_path, encoding):
    path = tmp_path / "edits.json"
    assert read_edits(path, len(LABELS)) == ()
    path.write_text(edits_to_json(EDITS, len(LABELS)), encoding)
    assert read_edits(path, len(LABELS)) == EDITS


@pytest.mark.parametrize(
    "change",
    [
        {"rows": 11},
        {"format_version": 2},
        {"edits": 3},
        {"edits": [{"kind": "paint"}]},
        {"edits": [{"kind": "merge", "rows": "AAAA"}]},
        {"edits": [{"kind": "split", "parts": [1]}]},
        {"edits": [{"kind": "merge", "rows": base64.b64encode(zlib.compress(b"\xff" * 10**6)).decode()}]},
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, change):
    path = tmp_path / "edits.json"
    path.write_text(json.dumps(json.loads(edits_to_json(EDITS, len(LABELS))) | change))
    with pytest.raises(InputError, match=r"edits\.json"):
        read_edits(path, len(LABELS))
