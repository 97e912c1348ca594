import numpy as np
import pytest
from small_results import BLOB_OF_ROW, LABELS, memory_result, rows_of

from intrinsic_gs_ns import InputError
from intrinsic_gs_ns.result import palette
from intrinsic_gs_ns.result.edits import Delete, Merge, Rename, Rows
from intrinsic_gs_ns.result.shapes import rows_by_label


def test_objects_come_before_background_and_floaters_whatever_their_size():
    result = memory_result()
    assert result.labels.dtype == np.int32
    assert np.array_equal(result.labels, LABELS)
    assert [(o.id, o.kind, o.size, o.moving, o.margin, o.weak, o.node) for o in result.objects] == [
        (1, "object", 70, False, 0.5, False, 5),
        (2, "object", 50, True, -0.25, True, 2),
        (3, "background", 90, False, 0.75, False, 3),
        (4, "floater", 6, False, 1.0, False, 4),
    ]


@pytest.mark.parametrize(
    ("granularity", "label_of_blob"),
    [(-4, [2, 3, 1, 4, 5, 0]), (-1, [1, 1, 2, 3, 4, 0]), (2, [1, 1, 1, 2, 3, 0])],
)
def test_any_granularity(granularity, label_of_blob):
    assert np.array_equal(memory_result().at(granularity).labels, np.array(label_of_blob)[BLOB_OF_ROW])


@pytest.mark.parametrize("granularity", [-4.1, 5, float("nan")])
def test_granularity_out_of_range(granularity):
    with pytest.raises(InputError, match="from -4 to 4"):
        memory_result().at(granularity)


def test_bounds_are_at_the_middle_time():
    result = memory_result(moving=True)
    for entry in result.objects:
        means = result.scene.gaussians.means[(entry.id == LABELS) & ~result.haze()] + [
            0,
            0,
            0.5 * (entry.id == 2),
        ]
        assert np.allclose(entry.bounds, [means.min(axis=0), means.max(axis=0)])


def test_edits_show_in_the_objects():
    piece = Rows.of((LABELS == 3) & (np.cumsum(LABELS == 3) <= 10))
    result = memory_result().with_edits([Rename(rows_of(3), "floor"), Merge(piece), Delete(rows_of(1))])
    assert [(o.id, o.name, o.kind, o.size, o.margin) for o in result.objects] == [
        (2, "object 2", "object", 50, -0.25),
        (3, "floor", "object", 80, None),
        (4, "floater 4", "floater", 6, 1.0),
        (5, "object 5", "object", 10, None),
    ]
    assert np.array_equal(result.automatic.labels, LABELS)
    assert "floor" in [entry.name for entry in result.at(-4).objects]


@pytest.mark.parametrize("count", [1, 255, 256, 70000])
def test_rows_by_label(count):
    labels = np.random.default_rng(count).integers(count + 1, size=2000).astype(np.int32)
    found = rows_by_label(labels)
    assert len(found) == labels.max() + 1
    assert all(np.array_equal(found[label], np.flatnonzero(labels == label)) for label in set(labels))


def test_colours_are_distinct_and_do_not_depend_on_the_count():
    colours = palette(300)
    assert len(np.unique(colours, axis=0)) == 301
    assert np.array_equal(palette(12), colours[:13])
    distances = np.linalg.norm(colours[:13, None].astype(float) - colours[:13], axis=2)
    assert distances[np.triu_indices(13, 1)].min() > 50
