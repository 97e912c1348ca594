"""viser's 32 bytes a splat: centre, a spare word, shape, and RGBA."""

import numpy as np

from ..scene import Gaussians
from ..threads import kernel, run_blocks
from .compat import pack_shapes
from .placement import Placement

_LONGEST_AXIS = 140.0
"""Three such squares still fit a float16."""


def pack(gaussians: Gaussians, placement: Placement) -> np.ndarray:
    """(N, 8) uint32, in the scene's own colours."""
    packed = np.zeros((len(gaussians), 8), np.uint32)
    run_blocks(_pack_block, len(gaussians), gaussians.diffuse(), placement, packed)
    return packed


def _pack_block(
    start: int, stop: int, gaussians: Gaussians, placement: Placement, packed: np.ndarray
) -> None:
    block = gaussians.take(np.arange(start, stop))
    with np.errstate(all="ignore"):  # a motion can make a row unusable at some times
        axes = placement.scale * placement.rotation @ block.axes()
        axes = np.nan_to_num(axes * np.minimum(1, _LONGEST_AXIS / (placement.scale * block.scales))[:, None])
        rgba = np.column_stack([block.colours, block.opacities * block.usable])
        centres = np.nan_to_num(placement.to_world(block.means).astype(np.float32))
    packed[start:stop, :3] = centres.view(np.uint32)
    packed[start:stop, 4:7] = pack_shapes(axes @ axes.transpose(0, 2, 1))
    packed[start:stop, 7:] = np.rint(255 * np.nan_to_num(rgba)).astype(np.uint8).view(np.uint32)


def inks_of(colours: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(P,) uint32: paints as premultiplied RGBA bytes."""
    rgba = np.column_stack([colours, np.ones(len(shares))]) * shares[:, None]
    return np.rint(255 * rgba).astype(np.uint8).view(np.uint32)[:, 0]


@kernel
def repaint(packed: np.ndarray, rows: np.ndarray, inks: np.ndarray) -> np.ndarray:
    """Some packed rows, each with its ink laid over its colour."""
    painted = np.empty((len(rows), 8), np.uint32)
    for index, row in enumerate(rows):
        for word in range(7):
            painted[index, word] = packed[row, word]
        own, ink = np.int64(packed[row, 7]), np.int64(inks[index])
        mixed = own & 0xFF000000
        for shift in (0, 8, 16):
            mixed |= ((own >> shift & 255) * (255 - (ink >> 24)) // 255 + (ink >> shift & 255)) << shift
        painted[index, 7] = mixed
    return painted
