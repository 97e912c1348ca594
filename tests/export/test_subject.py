import numpy as np
import pytest
from furnished_room import room_result
from small_results import read_ply

from intrinsic_gs_ns import export_objects, segment
from intrinsic_gs_ns.export.subject import subject_rows

SHELL = ["x-", "x+", "y-", "y+", "z+"]


def thing(low, high, spacing, kind=0, sides=SHELL):
    return kind, (0.5, 0.5, 0.5), spacing, [(low, high, sides)]


FIGURE = {
    "trunk": thing((-0.2, -0.1, 1), (0.2, 0.1, 1.4), 0.008),
    "head": thing((-0.08, -0.09, 1.4), (0.08, 0.09, 1.6), 0.005),
}
AROUND = {
    "table": thing((-0.6, -0.6, 0), (0.6, 0.6, 1), 0.015),
    "floor": thing((-3, -3, 0), (3, 3, 0), 0.08, 1, ["z-"]),
    "cupboard": thing((2, 1, 0), (2.5, 2.5, 2), 0.05),
    "floater": thing((0.5, 0.5, 1.7), (0.55, 0.55, 1.75), 0.02, 2),
}
JAR = (
    *FIGURE["trunk"][:3],
    [((-0.2, -0.2, 0), (0.2, 0.2, 0.2), SHELL), ((-0.1, -0.1, 0.2), (0.1, 0.1, 0.4), SHELL)],
)
PAIR = {
    "left": thing((-0.2, -0.15, 1), (-0.05, 0.15, 1.2), 0.006),
    "right": thing((0.05, -0.15, 1), (0.2, 0.15, 1.2), 0.006),
}


@pytest.mark.parametrize("scale", [1, 1e-3])
@pytest.mark.parametrize(
    ("subject", "around"),
    [
        (FIGURE, AROUND),
        (FIGURE, {}),
        (PAIR, AROUND),
        ({"jar": JAR}, {}),
        (FIGURE, {"plain table": thing((-0.6, -0.6, 0), (0.6, 0.6, 1), 0.1)}),
        ({"coarse": thing((0, 0, 0), (1, 1, 1), 0.1)}, {}),
    ],
    ids=["in a room", "alone", "a pair", "with a knob", "on a plain table", "of few Gaussians"],
)
def test_the_subject_is_all_its_parts_and_nothing_else(subject, around, scale):
    result = room_result(subject | around, scale=scale)
    assert np.array_equal(subject_rows(result), result.grouping.leaf_of_row < len(subject))


def test_the_subject_is_exported_and_removed_as_one_object(tmp_path):
    result = room_result(FIGURE | AROUND)
    (alone,) = export_objects(result, tmp_path / "each", only="subject", separate=True, exact=True)
    (rest,) = export_objects(result, tmp_path / "rest.ply", only="subject", invert=True)
    count = np.count_nonzero(result.grouping.leaf_of_row < 2)
    assert alone.name.endswith("-subject.ply")
    assert (len(read_ply(alone)), len(read_ply(rest))) == (count, len(result.labels) - count)


def test_a_real_bonsai_without_its_table(shared):
    truth = np.load(shared / "real/bonsai/truth.npz")
    found, true = subject_rows(segment(shared / "real/bonsai/scene.sog")), truth["labels"] == 1
    weights = truth["weights"].astype(float) * (truth["labels"] != 255)
    assert weights[found & true].sum() / weights[found | true].sum() > 0.9
