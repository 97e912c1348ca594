import numpy as np
import pytest

from intrinsic_gs_ns.methods.grouping import Hierarchy


@pytest.mark.parametrize("is_chain", [False, True])
@pytest.mark.parametrize("merge_count", [0, 70, 99])
def test_totals_add_up_each_nodes_two_parts(merge_count, is_chain):
    random, roots, merges = np.random.default_rng(0), list(range(100)), []
    expected = list(leaves := random.integers(0, 50, (100, 2)))
    for _ in range(merge_count):
        merges.append([roots.pop(-1 if is_chain else random.integers(len(roots))) for _ in range(2)])
        roots.append(len(expected))
        expected.append(expected[merges[-1][0]] + expected[merges[-1][1]])
    hierarchy = Hierarchy(100, np.array(merges, np.int32).reshape(-1, 2), np.zeros(merge_count))
    assert np.array_equal(hierarchy.totals(leaves), expected)
    assert np.array_equal(hierarchy.totals(leaves[:, 0] / 2), np.array(expected)[:, 0] / 2)
