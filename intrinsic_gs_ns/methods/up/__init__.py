"""Which way is up. A small network, which `python -m fitting` fits, weighs the likely directions."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...formats.comments import USUAL_UP
from ...scene import Camera, Gaussians
from ...scene.rotations import unit, upright_axes
from .cues import Cues, Sample, find_cues, likely_axes, seen_along, take_sample

UpWeights = Mapping[str, Any]
"""Of numpy when segmenting, and of torch when fitting."""

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
_ALIGNED, _LEANING, _CAMERAS = 4.0, 2.0, 7.0
"""Log-odds: of an axis that people stand scenes along, of the file's word, and of upright cameras."""
_Z_UP = np.array([0.0, 0.0, 1.0])
_BUNCHES = 1.15
"""An axis is tilted only if heights then bunch so much more. Without a ground, they never do."""


def estimate_up(
    gaussians: Gaussians,
    cameras: Sequence[Camera] = (),
    hint: np.ndarray | None = None,
    weights: UpWeights | None = None,
) -> np.ndarray:
    """(3,) unit. Fitting tries other `weights` than those that ship.

    Cameras are held roughly upright, and a file may `hint` at up. Either can be in another frame than the
    Gaussians, so they only tip the balance.
    """
    usual, sample = USUAL_UP if hint is None else hint, take_sample(gaussians)
    if sample is None:
        return usual if (held := _held(cameras)) is None else held
    return _levelled(sample, choose_up(find_cues(sample), weights or load_weights(), usual, cameras))


def choose_up(
    cues: Cues, weights: UpWeights, usual: np.ndarray, cameras: Sequence[Camera] = ()
) -> np.ndarray:
    held = _held(cameras)
    axes = np.vstack([likely_axes(cues), usual, USUAL_UP, _Z_UP, *([] if held is None else [held])])
    ups = np.r_[axes, -axes]
    odds = forward(weights, seen_along(cues, ups), lambda values: np.maximum(values, 0, out=values))
    odds += _ALIGNED * ((ups @ np.array([usual, -usual, USUAL_UP, -USUAL_UP, _Z_UP]).T).max(axis=1) > 0.995)
    # COLMAP's frame is that of a photograph, which looked down a little.
    odds += _LEANING * np.exp(3 * (ups @ usual - 1))
    if held is not None:
        # A camera that looks down tilts its own up direction, but keeps its x axis level.
        sideways = np.array([camera.world_to_camera[0, :3] for camera in cameras])
        odds += _CAMERAS * ((ups @ held > 0.6) & (np.abs(ups @ sideways.T).mean(axis=1) < 0.2))
    return ups[odds.argmax()]


@cache
def load_weights(file: Path = WEIGHTS_FILE) -> UpWeights:
    with np.load(file) as archive:
        return dict(archive)


def forward(weights: UpWeights, features: Any, relu: Callable[[Any], Any]) -> Any:
    """(..., C) log-odds from the (..., C, P, F) features of P Gaussians, whose verdicts are averaged."""

    def layer(number: int, values: Any) -> Any:
        return values @ weights[f"{number}"] + weights[f"{number}.bias"]

    pooled = relu(layer(1, relu(layer(0, features)))).mean(-2)
    return layer(3, relu(layer(2, pooled)))[..., 0]


def _held(cameras: Sequence[Camera]) -> np.ndarray | None:
    """The cameras' own up, if they agree on one."""
    mean = -np.mean([camera.world_to_camera[1, :3] for camera in cameras], axis=0) if cameras else np.zeros(3)
    return unit(mean) if np.linalg.norm(mean) > 0.3 else None


def _levelled(sample: Sample, start: np.ndarray) -> np.ndarray:
    """The nearby direction along which heights bunch most. A few degrees are a metre across a house."""

    def bunching(ups: np.ndarray, step: float) -> np.ndarray:
        bins = np.clip(ups @ sample.points.T / (0.7 * step) + 500, 0, 1000).astype(int)
        return np.array([np.square(np.bincount(heights)).sum() for heights in bins])

    up, tilts = start, np.mgrid[-3:4, -3:4].reshape(2, -1).T @ upright_axes(start)[:2]
    for step in (0.02, 0.007, 0.003):
        tried = unit(up + step * tilts)
        up = tried[bunching(tried, step).argmax()]
    before, after = bunching(np.array([start, up]), 0.01)
    return start if np.count_nonzero(start) == 1 and after < _BUNCHES * before else up
