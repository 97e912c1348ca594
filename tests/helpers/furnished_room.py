"""A closed room of flat Gaussians, in metres, turned off the axes, with its true objects as a result.

As in a capture, nothing has an underside, and the cupboard has no back.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from intrinsic_gs_ns import Result, Scene
from intrinsic_gs_ns.methods.grouping import Grouping, Hierarchy
from intrinsic_gs_ns.scene import SH_C0, Gaussians
from intrinsic_gs_ns.scene.transform import transform

TURN = Rotation.from_euler("zx", [25, 100], degrees=True).as_matrix()
"""From the room's frame, in which z is up and the floor is at 0, into the scene's."""
IDS = {"table": 1, "cupboard": 2, "box": 3, "vase": 4}
_SIDES = ["x-", "x+", "y-", "y+", "z+"]
_LEGS = [((x, y, 0), (x + 0.08, y + 0.08, 0.7), _SIDES[:4]) for x in (-0.7, 0.62) for y in (-0.45, 0.37)]
_ROOM = (-3, -2.5, 0), (3, 2.5, 2.6)
# Kind, colour, spacing, and the faces of some boxes.
PIECES = {
    "table": (0, (0.6, 0.4, 0.2), 0.02, [((-0.7, -0.45, 0.7), (0.7, 0.45, 0.76), _SIDES), *_LEGS]),
    "cupboard": (0, (0.2, 0.7, 0.3), 0.03, [((2.5, -0.6, 0), (3, 0.6, 1.2), ["x-", "y-", "y+", "z+"])]),
    "box": (0, (0.9, 0.1, 0.1), 0.025, [((-2, 1, 0), (-1.5, 1.5, 0.5), _SIDES)]),
    "vase": (0, (0.9, 0.9, 0.2), 0.015, [((0.2, -0.1, 0.76), (0.4, 0.1, 1.06), _SIDES)]),
    "walls": (1, (0.8, 0.8, 0.7), 0.08, [(*_ROOM, _SIDES[:4])]),
    "floor": (1, (0.5, 0.5, 0.5), 0.06, [(*_ROOM, ["z-"])]),
    "ceiling": (1, (0.0, 0.0, 1.0), 0.1, [(*_ROOM, ["z+"])]),
}


def _face(low, high, side, spacing):
    """(M, 6): centres and scales."""
    axis = "xyz".index(side[0])
    steps = [np.linspace(a, b, round((b - a) / spacing) + 1) for a, b in zip(low, high, strict=True)]
    steps[axis] = [(high if side[1] == "+" else low)[axis]]
    centres = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 3)
    return np.c_[centres, np.tile(np.where(np.arange(3) == axis, 0.05, 0.7) * spacing, (len(centres), 1))]


def room_result(pieces=PIECES, *, scale=1.0):
    parts = [
        np.vstack([_face(low, high, side, spacing) for low, high, sides in boxes for side in sides])
        for _, _, spacing, boxes in pieces.values()
    ]
    leaves = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
    table, count = np.vstack(parts), len(leaves)
    colours = np.array([piece[1] for piece in pieces.values()])[leaves]
    gaussians = Gaussians(
        means=table[:, :3].astype("f4"),
        quats_wxyz=np.tile([1.0, 0, 0, 0], (count, 1)),
        log_scales=np.log(table[:, 3:]),
        opacity_logits=np.full(count, 3.0),
        sh_dc=(colours - 0.5) / SH_C0,
        sh_rest=np.zeros((count, 0, 3), "f4"),
    )
    similarity = np.eye(4)
    similarity[:3, :3] = scale * TURN
    grouping = Grouping(
        leaf_of_row=leaves,
        hierarchy=Hierarchy(len(parts), np.zeros((0, 2), np.int32), np.zeros(0, np.float32)),
        leaf_pairs=np.zeros((0, 2), np.int32),
        leaf_affinities=np.zeros(0, np.float32),
        margins=np.ones(len(parts), np.float32),
        kinds=np.array([piece[0] for piece in pieces.values()], np.uint8),
        moving=np.zeros(len(parts), bool),
        up=TURN[:, 2],
    )
    return Result(Scene(transform(gaussians, similarity)), grouping)
