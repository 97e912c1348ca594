import numpy as np
import pytest

from intrinsic_gs_ns.methods.default.scraps import adopt_scraps
from intrinsic_gs_ns.methods.grouping import Hierarchy

OBJECT, BACKGROUND, FLOATER = range(3)


def cupboard(back_score=0.1, back_kind=OBJECT, cupboard_kind=OBJECT, to_wall=1.0):
    """Patches 0 to 3 are a cupboard, 4 is its back, and 5 a wall, which the back joins at granularity 1."""
    merges = np.array([[0, 1], [4, 5], [2, 3], [6, 8], [7, 9]], np.int32)
    hierarchy = Hierarchy(6, merges, np.array([-2, 1, -2, -1, 3], np.float32))
    scores, kinds = np.full(11, 0.9), np.full(11, BACKGROUND)
    scores[4], kinds[4], kinds[9] = back_score, back_kind, cupboard_kind
    pairs, affinities = np.array([[0, 1], [0, 4], [3, 4], [4, 5]]), np.array([9, 1, 1, to_wall])
    return adopt_scraps(hierarchy, scores, kinds, pairs, affinities)


@pytest.mark.parametrize("back_kind", [OBJECT, BACKGROUND])
def test_a_scrap_joins_what_it_hangs_on_and_comes_off_at_a_finer_level(back_kind):
    hierarchy, sources = cupboard(back_kind=back_kind)
    assert sources[hierarchy.cut()].tolist() == [9, 9, 9, 9, 9, 5]
    assert sources[hierarchy.cut(-0.5)].tolist() == [9, 9, 9, 9, 4, 5]
    # The scrap does not take its object along into the wall.
    assert [len(set(hierarchy.cut(level))) for level in (2, 3)] == [2, 1]
    assert sorted(hierarchy.merges.ravel()) == list(range(10))


@pytest.mark.parametrize(
    "change", [{"back_score": 0.5}, {"to_wall": 2.0}, {"back_kind": FLOATER}, {"cupboard_kind": BACKGROUND}]
)
def test_what_is_whole_or_hangs_between_two_or_floats_stays_and_no_object_joins_a_wall(change):
    hierarchy, sources = cupboard(**change)
    assert sources[hierarchy.cut()].tolist() == [9, 9, 9, 9, 4, 5]
    assert sources[hierarchy.cut(2)].tolist() == [9, 9, 9, 9, 7, 7]


@pytest.mark.parametrize(
    ("object_patches", "score", "kind", "host"),
    [
        (40, 0.05, BACKGROUND, "object"),
        (5, 0.05, BACKGROUND, "wall"),
        (40, 0.3, BACKGROUND, "itself"),
        (40, 0.05, FLOATER, "itself"),
    ],
)
def test_a_crumb_joins_the_closest_neighbour_that_it_cannot_spoil(object_patches, score, kind, host):
    """Patch 0 lies between two walls, 1 and 2, and an object, and hangs on none of them."""
    count = 3 + object_patches
    merges = np.c_[np.r_[3, count + np.arange(object_patches - 2)], np.arange(4, count)].astype(np.int32)
    hierarchy = Hierarchy(count, merges, np.full(len(merges), -1, np.float32))
    scores, kinds = np.full(hierarchy.node_count, 0.9), np.full(hierarchy.node_count, OBJECT)
    scores[0], kinds[:3] = score, (kind, BACKGROUND, BACKGROUND)
    pairs, affinities = np.array([[0, 1], [0, 2], [0, 3]]), np.array([1.1, 1, 1.2])
    hierarchy, sources = adopt_scraps(hierarchy, scores, kinds, pairs, affinities)
    segments = sources[hierarchy.cut()]
    assert segments[0] == {"itself": 0, "wall": 1, "object": segments[3]}[host]
    assert len(set(segments[1:])) == 3
