"""Which way is up. A small network, which `python -m fitting` fits, weighs the likely directions."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...formats.comments import USUAL_UP
from ...scene import Camera, Gaussians
from ...scene.rotations import unit, upright_axes
from ..networks import Array, Network, dense, relu_in_place
from .cues import Cues, Sample, find_cues, likely_axes, seen_along, take_sample

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
_ALIGNED, _LEANING, _CAMERAS = 4.0, 2.0, 7.0
"""Log-odds: of an axis that people stand scenes along, of the file's word, and of upright cameras."""
_DOUBT, _APART = 3.0, 0.8
"""A rival is within these log-odds of the likeliest, and its cosine to that is under this."""
_Z_UP = np.array([0.0, 0.0, 1.0])
_BUNCHES = 1.15
"""A stated axis is tilted only if heights then bunch so much more. Without a ground, they never do."""


class Guess(NamedTuple):
    up: np.ndarray
    """(3,) unit."""
    odds: float = 0.0
    """Log-odds against the likeliest."""


def estimate_up(
    gaussians: Gaussians, cameras: Sequence[Camera] = (), hint: np.ndarray | None = None
) -> np.ndarray:
    return guess_up(gaussians, cameras, hint)[0].up


def guess_up(
    gaussians: Gaussians, cameras: Sequence[Camera], hint: np.ndarray | None, weights: Network | None = None
) -> list[Guess]:
    """The likeliest up, and then its rival if it has a close one. Fitting tries other `weights`.

    Cameras are held roughly upright, and a file may `hint` at up. Either can be in another frame than the
    Gaussians, so they only tip the balance.
    """
    usual, sample = USUAL_UP if hint is None else hint, take_sample(gaussians)
    if sample is None:
        return [Guess(usual if (held := _held(cameras)) is None else held)]
    ups, odds = weigh_ups(find_cues(sample), weights or load_weights(), usual, cameras)
    best, is_stated = odds.argmax(), np.abs(ups @ _stated_axes(usual).T).max(axis=1) > 1 - 1e-9
    rivals = np.flatnonzero((ups @ ups[best] < _APART) & (odds > odds[best] - _DOUBT))
    return [
        Guess(_levelled(sample, ups[way], is_stated[way]), float(odds[way] - odds[best]))
        for way in [best, *rivals[np.argsort(-odds[rivals])[:1]]]
    ]


def weigh_ups(
    cues: Cues, weights: Network, usual: np.ndarray, cameras: Sequence[Camera] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The (C, 3) likely directions, and their log-odds."""
    held = _held(cameras)
    axes = np.vstack([likely_axes(cues), _stated_axes(usual), *([] if held is None else [held])])
    ups = np.r_[axes, -axes]
    odds = forward(weights, seen_along(cues, ups), relu_in_place)
    odds += _ALIGNED * ((ups @ np.array([usual, -usual, USUAL_UP, -USUAL_UP, _Z_UP]).T).max(axis=1) > 0.995)
    # COLMAP's frame is that of a photograph, which looked down a little.
    odds += _LEANING * np.exp(3 * (ups @ usual - 1))
    if held is not None:
        # A camera that looks down tilts its own up direction, but keeps its x axis level.
        sideways = np.array([camera.world_to_camera[0, :3] for camera in cameras])
        odds += _CAMERAS * ((ups @ held > 0.6) & (np.abs(ups @ sideways.T).mean(axis=1) < 0.2))
    return ups, odds


@cache
def load_weights(file: Path = WEIGHTS_FILE) -> Network:
    with np.load(file) as archive:
        return dict(archive)


def forward(weights: Network, features: Array, relu: Callable[[Array], Array]) -> Array:
    """(..., C) log-odds from the (..., C, P, F) features of P Gaussians, whose verdicts are averaged."""
    layer = partial(dense, weights)
    pooled = relu(layer("1", relu(layer("0", features)))).mean(-2)
    return layer("3", relu(layer("2", pooled)))[..., 0]


def _stated_axes(usual: np.ndarray) -> np.ndarray:
    """(C, 3) the file's own axis and those of the conventions, each once."""
    return np.array([usual, *(axis for axis in (USUAL_UP, _Z_UP) if abs(axis @ usual) < 1)])


def _held(cameras: Sequence[Camera]) -> np.ndarray | None:
    """The cameras' own up, if they agree on one."""
    mean = -np.mean([camera.world_to_camera[1, :3] for camera in cameras], axis=0) if cameras else np.zeros(3)
    return unit(mean) if np.linalg.norm(mean) > 0.3 else None


def _levelled(sample: Sample, start: np.ndarray, is_stated: bool) -> np.ndarray:
    """The nearby direction along which heights bunch most. A few degrees are a metre across a house."""

    def bunching(ups: np.ndarray, step: float) -> np.ndarray:
        bins = np.clip(ups @ sample.points.T / (0.7 * step) + 500, 0, 1000).astype(int)
        return np.array([np.square(np.bincount(heights)).sum() for heights in bins])

    up, tilts = start, np.mgrid[-3:4, -3:4].reshape(2, -1).T @ upright_axes(start)[:2]
    for step in (0.02, 0.007, 0.003):
        tried = unit(up + step * tilts)
        up = tried[bunching(tried, step).argmax()]
    before, after = bunching(np.array([start, up]), 0.01)
    return start if is_stated and after < _BUNCHES * before else up
