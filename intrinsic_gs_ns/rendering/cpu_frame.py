"""The CPU back end."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..scene import Camera, Gaussians, RasterRules
from ..scene.harmonics import shade
from ..threads import run_blocks
from .compositing import blend_tiles, label_tiles, trace_tiles, weigh_tiles
from .frame import Frame, Trace
from .projection import DEPTH, X, Y, project
from .tiles import bin_splats


class CpuFrame(Frame):
    """Projects and sorts once, so each further image of the view costs only its blending."""

    def __init__(
        self, gaussians: Gaussians, camera: Camera, rules: RasterRules, among: np.ndarray | None = None
    ) -> None:
        super().__init__(gaussians, camera, rules)
        splats, self.rows = project(gaussians, self.camera, rules, among)
        self.tiles = bin_splats(splats, camera.width, camera.height, rules.max_alpha)
        self.size = (camera.height, camera.width)

    def composite(self, tile_kernel: Callable[..., None], *args: Any) -> None:
        run_blocks(tile_kernel, len(self.tiles.starts) - 1, self.tiles, *args, block=96)

    def sum_by_row(self, entry_sums: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(self.gaussians), np.float32)
        sums[self.rows] = np.bincount(self.tiles.entries, entry_sums, len(self.rows))
        return sums

    def shaded(self) -> np.ndarray:
        """(M, 3): each splat's colour from this camera."""
        gaussians, position = self.gaussians, self.camera.position
        colours = np.empty((len(self.rows), 3), np.float32)

        def shade_block(start: int, stop: int) -> None:
            rows = self.rows[start:stop]
            offsets = (gaussians.means.take(rows, axis=0) - position).astype(np.float32)
            colours[start:stop] = shade(
                np, gaussians.sh_dc.take(rows, axis=0), gaussians.sh_rest[rows], offsets
            )

        run_blocks(shade_block, len(self.rows))
        return colours

    def _blend_splats(self, colours: np.ndarray) -> np.ndarray:
        image = np.empty((*self.size, 4), np.float32)
        self.composite(blend_tiles, colours, image)
        return image

    def rgba(self) -> np.ndarray:
        return self._blend_splats(self.shaded())

    def blend(self, colours: np.ndarray) -> np.ndarray:
        return self._blend_splats(colours.take(self.rows, axis=0).astype(np.float32, copy=False))

    def weights(self, mask: np.ndarray | None = None) -> np.ndarray:
        mask = np.ones(self.size, np.float32) if mask is None else np.array(mask, np.float32, order="C")
        sums = np.zeros(len(self.tiles.entries), np.float32)
        self.composite(weigh_tiles, mask, sums)
        return self.sum_by_row(sums)

    def label_map(self, labels: np.ndarray) -> np.ndarray:
        drawn = labels.take(self.rows).astype(np.int32, copy=False).clip(0)
        image = np.empty(self.size, np.int32)
        self.composite(label_tiles, drawn, int(drawn.max(initial=0)) + 1, image)
        return image

    def trace(self) -> Trace:
        colour, entries = np.empty((*self.size, 3), np.uint8), self.tiles.entries
        inverse_depth, row_images = np.empty(self.size, np.float32), np.empty((2, *self.size), np.int32)
        sums, spots = np.zeros(len(entries), np.float32), np.empty(len(entries), np.int32)
        images, colours = (colour, inverse_depth, row_images), self.gaussians.colours.take(self.rows, axis=0)
        self.composite(trace_tiles, self.rows, colours, *images, sums, spots)
        centres = self.tiles.splats.take([X, Y, DEPTH], axis=1)
        return Trace(*images, self.rows, centres, entries, sums, spots)
