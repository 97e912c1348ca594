"""Drawing in the browser. Splats travel once for each time, and `page/paint.js` tints and hides them."""

import base64
from functools import lru_cache
from typing import Any

import numpy as np
import viser

from ..methods.grouping import Grouping
from ..result import Result
from ..scene import Gaussians
from ..threads import run_blocks
from . import compat
from .look import Look
from .placement import Placement

MOST_SPLATS = 2_000_000
"""Beyond this, browsers sort too slowly or run out of memory, so a subset is drawn."""
MOST_MOVING_SPLATS = 300_000
"""Each is posed and sent again at every time step."""
_CACHED_SPLATS = 8_000_000
_LONGEST_AXIS = 140.0
"""Three such squares still fit a float16."""
_HIDING_INK = 0xFF000000


class BrowserSplats:
    def __init__(self, server: viser.ViserServer, result: Result) -> None:
        scene = result.scene
        self.placement = Placement.upright(scene.at(), result.up)
        self._server, self._scene = server, scene
        rows = _previewed(scene.at(), MOST_MOVING_SPLATS if scene.motion else MOST_SPLATS)
        self.rows = rows[np.argsort(_places_in_tree(result.grouping)[rows], kind="stable")]
        """The row of each splat. In this order, every segment at every granularity is one run."""
        usable = np.count_nonzero(scene.gaussians.usable)
        self.note = "" if len(rows) == usable else (
            f"Drawing {len(rows):,} of {usable:,} Gaussians. Edits and exports use them all."
        )  # fmt: skip
        self._packed = lru_cache(_CACHED_SPLATS // max(len(rows), 1))(self._pack)
        self._frames: dict[float | None, Any] = {}
        self._patches: tuple[np.ndarray, Any] = np.empty((0, 8), np.uint32), None

    def show(self, look: Look) -> dict[str, Any]:
        self._show_frame(look)
        self._show_patches(look.patches())
        rgba = np.rint(255 * np.column_stack(look.paints)).astype(np.uint8)
        inks = np.where(look.drawn(), rgba.view("<u4")[:, 0][look.paint_of_row], np.uint32(_HIDING_INK))
        return {"inks": _runs(inks[self.rows])}

    def _show_frame(self, look: Look) -> None:
        # Old viser goes blank whenever splats arrive, so it plays by showing stored frames in turn.
        stores = look.playing and compat.OLD_VISER and len(self._frames) * len(self.rows) <= MOST_SPLATS
        spare = [] if stores else [self._frames.pop(time) for time in self._frames.keys() - {look.time}]
        if look.time not in self._frames:
            # Refilling a node costs much less than making one.
            handle = spare.pop() if spare else None
            self._frames[look.time] = compat.send_splats(self._server, self._packed(look.time), handle)
        for time, handle in self._frames.items():
            handle.visible = time == look.time
        for handle in spare:
            compat.remove_splats(self._server, handle)

    def _show_patches(self, patches: Gaussians | None) -> None:
        sent, handle = self._patches
        packed = sent[:0] if patches is None else pack(patches, self.placement, takes_ink=False)
        if np.array_equal(packed, sent):
            return
        if len(packed):
            self._patches = packed, compat.send_splats(self._server, packed, handle)
        else:
            compat.remove_splats(self._server, handle)
            self._patches = packed, None

    def _pack(self, time: float | None) -> np.ndarray:
        scene = self._scene
        posed = scene.at(time, self.rows) if scene.motion else scene.gaussians.diffuse().take(self.rows)
        return pack(posed, self.placement, takes_ink=True)


def pack(gaussians: Gaussians, placement: Placement, *, takes_ink: bool) -> np.ndarray:
    """(N, 8) uint32, viser's layout: centre, a spare word, shape, and RGBA. Red's last bit is `takes_ink`."""
    packed = np.zeros((len(gaussians), 8), np.uint32)
    run_blocks(_pack_block, len(gaussians), gaussians.diffuse(), placement, packed)
    packed[:, 7] = packed[:, 7] & ~np.uint32(1) | takes_ink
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
    packed[start:stop, 4:7] = compat.pack_shapes(axes @ axes.transpose(0, 2, 1))
    packed[start:stop, 7:] = np.rint(255 * np.nan_to_num(rgba)).astype(np.uint8).view(np.uint32)


def _runs(inks: np.ndarray) -> str:
    """Base64 of uint32 pairs: where each run of equal inks ends, and its ink."""
    ends = np.flatnonzero(np.append(inks[1:] != inks[:-1], True)) + 1
    return base64.b64encode(np.column_stack([ends, inks[ends - 1]]).astype("<u4").tobytes()).decode()


def _places_in_tree(grouping: Grouping) -> np.ndarray:
    """(N,) each row's leaf's place in a depth-first walk of the hierarchy. Unassigned rows come first."""
    tree = grouping.hierarchy
    sizes = tree.totals(np.ones(tree.leaf_count, np.int64))
    root_sizes = sizes * (tree.parents == np.arange(tree.node_count))
    starts = np.cumsum(root_sizes) - root_sizes
    for node, (left, right) in reversed(list(enumerate(tree.merges.tolist(), tree.leaf_count))):
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    return np.append(starts[: tree.leaf_count], -1)[grouping.leaf_of_row]


def _previewed(gaussians: Gaussians, most: int) -> np.ndarray:
    """The usable rows or, if they are too many, a sample that favours what covers most of the picture."""
    rows = np.flatnonzero(gaussians.usable)
    if len(rows) <= most:
        return rows
    noise = np.random.default_rng(0).exponential(size=len(rows))
    cover = gaussians.opacities[rows] * gaussians.scales[rows].max(axis=1)
    return np.sort(rows[np.argpartition(-cover / noise, most)[:most]])
