"""Boundary suppression: equation 10 of the paper."""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ...errors import InputError
from ...readers import read_photo
from ...scene import Camera, sigmoid
from ...threads import inline_kernel, run_blocks, vector_kernel

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # Rec. 709
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_NOISE = 1e-6


def sobel(image: np.ndarray) -> np.ndarray:
    """(H, W) float32: the gradient's magnitude in an (H, W) image, or in the luminance of an RGB one."""
    grey = np.einsum("hwc,c->hw", image, _LUMINANCE) if image.ndim == 3 else image
    return np.hypot(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))


def normalise(responses: np.ndarray, percentile: float) -> np.ndarray:
    """Scale responses so that the percentile becomes 1, and clip those above it."""
    full = max(float(np.percentile(responses, percentile)), _NOISE * float(responses.max()))
    return np.minimum(responses / np.float32(full or 1), 1)


def find_edge_map(folder: Path, camera: Camera) -> Path:
    """The image in `folder` that has the name of the camera's photograph."""
    for suffix in _SUFFIXES:
        if (path := folder / f"{camera.name}{suffix}").is_file():
            return path
    raise InputError(
        f"{folder}: no edge map {camera.name}.png; give one for each training view, bright on edges"
    )


def read_edge_map(path: Path, camera: Camera) -> np.ndarray:
    """(H, W) float32: another detector's response to the photograph, undistorted to the camera's grid."""
    image = read_photo(replace(camera, photo=path), (0.0, 0.0, 0.0))
    if image is None:
        raise InputError(f"{path}: this edge map cannot be read")
    return image.mean(axis=2)


class BoundaryCue:
    """The strongest depth and colour edge that each graph edge has crossed, over the views added so far."""

    def __init__(
        self,
        neighbours: np.ndarray,
        *,
        samples: int,
        depth_weight: float,
        colour_weight: float,
        offset: float,
        cap: float,
    ) -> None:
        self.neighbours = neighbours.view(np.uint32)
        self.samples = samples
        self.weights = np.array([depth_weight, colour_weight], np.float32)
        self.offset = offset
        self.cap = cap
        self.strongest = np.full((*neighbours.shape, 2), -1, np.float32)  # -1: never in view

    def add_view(
        self, camera: Camera, positions: np.ndarray, depth_edges: np.ndarray, colour_edges: np.ndarray
    ) -> None:
        """Sample two (H, W) images in [0, 1] between the nodes' (N, 3) positions, hidden or not."""
        responses = np.stack([depth_edges, colour_edges], axis=-1) * self.weights
        padded = np.pad(responses.astype(np.float32, copy=False), ((1, 1), (1, 1), (0, 0)), mode="edge")
        pixels = _project(camera, positions)
        # Once an edge has reached the cap, no further view can change it.
        enough = self.offset + math.log(self.cap / (1 - self.cap)) if 0 < self.cap < 1 else math.inf
        arguments = (self.neighbours, pixels, padded, self.samples, max(enough, 0.0), self.strongest)
        run_blocks(_sample_segments, len(pixels), *arguments, block=4096)

    def suppression(self) -> np.ndarray:
        """(N, k) float32: the share of its weight that each edge loses, 0 if it was never in view."""
        depth, colour = self.strongest[..., 0], self.strongest[..., 1]
        shares = sigmoid(depth + colour - self.offset)
        return np.minimum(shares, self.cap, out=shares) * (depth >= 0)


def _project(camera: Camera, positions: np.ndarray) -> np.ndarray:
    """(N, 2) float32 indices into the image padded by one pixel, or -1 where a position is out of view."""
    projection = camera.intrinsics @ camera.world_to_camera[:3]
    pixels = np.empty((len(positions), 2), np.float32)

    def project_block(start: int, stop: int) -> None:
        with np.errstate(all="ignore"):
            x, y, z = np.einsum("ij,nj->in", projection[:, :3], positions[start:stop]) + projection[:, 3:]
            x, y = x / z, y / z
        in_view = (z > 0) & (x >= 0) & (x < camera.width) & (y >= 0) & (y < camera.height)
        pixels[start:stop, 0] = np.where(in_view, x + 0.5, -1)
        pixels[start:stop, 1] = np.where(in_view, y + 0.5, -1)

    run_blocks(project_block, len(positions))
    return pixels


@vector_kernel
def _sample_segments(
    start: int,
    stop: int,
    neighbours: np.ndarray,
    pixels: np.ndarray,
    image: np.ndarray,
    samples: int,
    enough: float,
    strongest: np.ndarray,
) -> None:
    for node in range(np.uint32(start), np.uint32(stop)):
        if pixels[node, 0] < 0:
            continue
        for slot in range(neighbours.shape[1]):
            other = neighbours[node, slot]
            depth, colour = strongest[node, slot, 0], strongest[node, slot, 1]
            if pixels[other, 0] < 0 or depth + colour >= enough:
                continue
            step_x = (pixels[other, 0] - pixels[node, 0]) / np.float32(samples - 1)
            step_y = (pixels[other, 1] - pixels[node, 1]) / np.float32(samples - 1)
            for sample in range(samples):
                x = pixels[node, 0] + np.float32(sample) * step_x
                y = pixels[node, 1] + np.float32(sample) * step_y
                depth = max(depth, _bilinear(image, x, y, 0))
                colour = max(colour, _bilinear(image, x, y, 1))
            strongest[node, slot, 0], strongest[node, slot, 1] = depth, colour


@inline_kernel
def _bilinear(image: np.ndarray, x: float, y: float, channel: int) -> float:
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(left + 1), np.uint32(top + 1)
    across, down = x - np.float32(left), y - np.float32(top)
    upper = image[top, left, channel] + across * (image[top, right, channel] - image[top, left, channel])
    lower = image[bottom, left, channel] + across * (
        image[bottom, right, channel] - image[bottom, left, channel]
    )
    return upper + down * (lower - upper)
