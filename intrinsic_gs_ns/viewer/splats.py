"""Drawing in the browser, with one viser node for each object, so that a toggle sends no splats."""

from __future__ import annotations

import zlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import viser

from ..result import Result
from ..result.objects import rows_by_label
from ..scene import Gaussians
from . import compat
from .look import Look
from .packing import inks_of, pack, repaint
from .placement import Placement

MOST_SPLATS = 2_000_000
"""Beyond this, browsers sort too slowly or run out of memory, so a subset is drawn."""
MOST_MOVING_SPLATS = 300_000
"""Each is posed and sent again at every time step."""
_CACHED_SPLATS = 8_000_000
_OWN_NODES = 600
_SHARED_NODES = 32
"""Smaller segments share these, since every node slows the page and the slider."""

_Key = tuple[str, Any]


@dataclass
class _Node:
    handle: Any
    content: Hashable
    size: int


class BrowserSplats:
    """Sends only the nodes whose content changed."""

    def __init__(self, server: viser.ViserServer, result: Result) -> None:
        scene = result.scene
        self.placement = Placement.upright(scene.at(), result.grouping.up)
        self._server, self._scene = server, scene
        self._rows = _previewed(scene.at(), MOST_MOVING_SPLATS if scene.motion else MOST_SPLATS)
        usable = np.count_nonzero(scene.gaussians.usable)
        self.note = "" if len(self._rows) == usable else (
            f"Drawing {len(self._rows):,} of {usable:,} Gaussians. Edits and exports use them all."
        )  # fmt: skip
        self._packed = lru_cache(_CACHED_SPLATS // max(len(self._rows), 1))(self._pack)
        self._nodes: dict[_Key, _Node] = {}
        self._grouped: tuple[np.ndarray | None, list[np.ndarray]] = (None, [])

    def show(self, look: Look) -> None:
        # Old viser goes blank whenever splats arrive, so it plays by showing stored frames in turn.
        flipping = look.playing and compat.OLD_VISER
        shown, present = look.shown[self._rows], ~look.result.edited.deleted[self._rows]
        inks = inks_of(*look.paints())[look.paint_of_row()[self._rows]]
        groups = [np.arange(len(shown))] if flipping else self._groups(look.result.labels)
        wanted: dict[_Key, tuple[np.ndarray, bool]] = {}
        for group in groups:
            visible = bool(shown[group].any())
            # A hidden node keeps its splats, ready to be shown.
            if len(drawn := group[(shown if visible else present)[group]]):
                wanted[("frame", look.time) if flipping else ("first row", group[0])] = drawn, visible
        keeps_frames = flipping and sum(node.size for node in self._nodes.values()) <= MOST_SPLATS
        unwanted = [key for key in self._nodes if key not in wanted]
        stored = [key for key in unwanted if keeps_frames and key[0] == "frame"]
        # Refilling a node costs much less than making one.
        spare = [self._nodes.pop(key).handle for key in unwanted if key not in stored]
        for key, (drawn, visible) in wanted.items():
            self._fill(key, drawn, inks[drawn], look.time, spare).visible = visible
        for key in stored:
            self._nodes[key].handle.visible = False
        for handle in spare:
            compat.remove_splats(self._server, handle)

    def _fill(
        self, key: _Key, splats: np.ndarray, inks: np.ndarray, time: float | None, spare: list[Any]
    ) -> Any:
        content = (time, len(splats), zlib.crc32(splats.data), zlib.crc32(inks.data))
        node = self._nodes.get(key)
        if node is None or node.content != content:
            handle = node.handle if node else spare.pop() if spare else None
            handle = compat.send_splats(self._server, repaint(self._packed(time), splats, inks), handle)
            self._nodes[key] = _Node(handle, content, len(splats))
        return self._nodes[key].handle

    def _groups(self, labels: np.ndarray) -> list[np.ndarray]:
        if self._grouped[0] is not labels:
            nodes = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
            nodes = np.where(nodes < _OWN_NODES, nodes, _OWN_NODES + nodes % _SHARED_NODES)
            self._grouped = labels, [rows for rows in rows_by_label(nodes[labels[self._rows]]) if len(rows)]
        return self._grouped[1]

    def _pack(self, time: float | None) -> np.ndarray:
        return pack(self._scene.at(time, self._rows), self.placement)


def _previewed(gaussians: Gaussians, most: int) -> np.ndarray:
    """The usable rows or, if they are too many, a sample that favours what covers most of the picture."""
    rows = np.flatnonzero(gaussians.usable)
    if len(rows) <= most:
        return rows
    noise = np.random.default_rng(0).exponential(size=len(rows))
    cover = gaussians.opacities[rows] * gaussians.scales[rows].max(axis=1)
    return np.sort(rows[np.argpartition(-cover / noise, most)[:most]])
