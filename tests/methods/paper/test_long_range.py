from dataclasses import replace

import numpy as np
import pytest

from intrinsic_gs_ns.methods.paper.long_range import Coverage, MergeRule, long_range_groups

RULE = MergeRule(0.7, 0.7, 0.5, 0.995, 0.25, 0.55, 6, 5, 0.15, 0.1)
TIMES = np.linspace(0, 2 * np.pi, 20, endpoint=False)


def circling(phase=0.0, turns=1):
    return np.stack([np.cos(turns * TIMES + phase), np.sin(turns * TIMES + phase), 0 * TIMES], axis=1)


def groups(trajectories, *, colours=None, areas=None, borders=None, **changes):
    count = len(trajectories)
    colours = np.zeros((count, 3)) if colours is None else np.array(colours, float)
    areas = 0.02 + 0.01 * np.eye(count) if areas is None else np.array(areas)
    coverage = Coverage(areas, np.zeros(count) if borders is None else np.array(borders))
    return long_range_groups(np.array(trajectories), colours, lambda: coverage, replace(RULE, **changes))


def test_only_communities_on_one_trajectory_merge():
    assert groups([circling(), circling(turns=2), circling(0.05), circling(0.3)]) == [(0, 2)]


def test_static_communities_never_merge_and_nothing_is_rendered():
    assert long_range_groups(np.zeros((3, 20, 3)), np.zeros((3, 3)), pytest.fail, RULE) == []


def test_colour_decides_when_the_trajectories_only_just_agree():
    pair = [circling(), circling(0.09)]
    assert groups(pair) == [(0, 1)]
    assert groups(pair, colours=[[0, 0, 0], [2, 0, 0]]) == []


def test_areas_must_not_rise_together_nor_fill_the_image():
    pair = [circling(), circling()]
    assert groups(pair, areas=[[0.1, 0.2], [0.2, 0.1]]) == [(0, 1)]
    assert groups(pair, areas=[[0.1, 0.2], [0.1, 0.3]]) == []
    assert groups(pair, areas=[[0.3, 0.2], [0.4, 0.3]], max_area_correlation=1.1) == []


def test_merges_do_not_chain():
    found = groups([circling(0.08 * index) for index in range(8)])
    assert found and all(max(group) - min(group) <= 2 for group in found)
    assert len({member for group in found for member in group}) == sum(map(len, found))


def test_groups_are_limited_in_number_and_size():
    assert len(groups([circling(turns=1 + index // 2) for index in range(16)])) == 6
    assert max(map(len, groups([circling()] * 9, objectness_weight=0, area_weight=0))) == 5


def test_groups_clear_of_the_border_come_first():
    two_pairs = [circling(), circling(), circling(turns=2), circling(turns=2)]
    assert groups(two_pairs, borders=[0.01, 0.01, 0, 0], groups=1) == [(2, 3)]
    assert groups(two_pairs, borders=[0, 0, 0.01, 0.01], groups=1) == [(0, 1)]


def test_a_constant_offset_is_no_motion():
    offset = np.array([50.0, -20, 0])
    assert groups([offset + circling(), offset + circling(turns=2)]) == []
    assert groups([offset + circling(), circling()]) == [(0, 1)]
