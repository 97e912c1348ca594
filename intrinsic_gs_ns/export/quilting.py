"""Continuing a picture into a hole with shifted pieces of itself.

The order of filling follows Criminisi, Pérez and Toyama, "Region Filling and Object Removal by Exemplar-Based
Image Inpainting" (2004): well-surrounded places and lines first.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

_SIDES = (36, 24, 16, 10, 6)
"""Of a piece, in cells. The largest that the picture can supply is taken, as it keeps a pattern best."""
_DETAIL_SIGMA = 4.0
_TONE_WEIGHT = 1.2
"""Against detail, in a match. With less, a piece of wood may be laid into a grey rug."""
_MOST_GAIN, _MOST_TINT, _GAIN_REACH = 1.6, 1.06, 14.0
_DARK = 0.03


@dataclass(frozen=True, eq=False)
class Quilt:
    origins: np.ndarray
    """(H, W): the flat index of the cell that each cell is copied from, or -1 outside the hole."""
    gains: np.ndarray
    """(H, W, 3): what the copy's colour is multiplied by, so that it meets its surroundings."""
    picture: np.ndarray
    """(H, W, 3) with the hole filled."""


def quilt(picture: np.ndarray, known: np.ndarray, hole: np.ndarray) -> Quilt | None:
    """Fill the (H, W) `hole` of an (H, W, 3) picture from its `known` cells, or None if they are too few."""
    side = next((side for side in _SIDES if _room(known, side) >= 2 * side**2), None)
    if side is None:
        return None
    # With this margin no window leaves the picture, and no circular correlation joins its opposite edges.
    known, hole = np.pad(known, side), np.pad(hole, side)
    picture = np.pad(picture, ((side, side), (side, side), (0, 0)))
    tone = smooth(picture, known, _DETAIL_SIGMA)
    features = np.dstack([(picture - tone).mean(axis=2), _TONE_WEIGHT * tone]) * known[..., None]
    matcher = _Matcher(features, known)
    inner = np.s_[side:-side, side:-side]
    numbers = np.pad(np.arange(hole[inner].size).reshape(hole[inner].shape), side)
    origins, gains = np.full(hole.shape, -1), np.ones_like(picture)
    done, filled = known.copy(), picture.copy()
    edges = np.sqrt((np.array(np.gradient(tone, axis=(0, 1))) ** 2).sum(axis=(0, 3)))
    lines = np.abs(features[..., 0]) + _DETAIL_SIGMA * edges
    floor = 0.5 * lines[known].mean() + 1e-6
    while hole.any():
        trust = np.where(known, 1, 0.3 * done) * (lines + floor)
        priority = cv2.blur(trust.astype(np.float32), (side, side))
        y, x = divmod(int(np.where(hole, priority, -1).argmax()), hole.shape[1])
        here = np.s_[y - side : y + side, x - side : x + side]
        piece = hole[here] & np.pad(np.ones((side, side), bool), side // 2)
        top, left = matcher.best(features[here], done[here], piece, (y - side, x - side))
        there = np.s_[top : top + 2 * side, left : left + 2 * side]
        gain = _gain(filled[here], picture[there], done[here] & known[there])
        origins[here][piece], gains[here][piece] = numbers[there][piece], gain[piece]
        filled[here][piece] = (picture[there] * gain)[piece]
        features[here][piece], lines[here][piece] = features[there][piece], lines[there][piece]
        done[here] |= piece
        hole[here] &= ~piece
    return Quilt(origins[inner], gains[inner], filled[inner])


def smooth(values: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """(H, W, C) values averaged by their (H, W) weights, and carried on to where there are none.

    The pull-push of Gortler and others, "The Lumigraph" (1996), section 3.5.
    """
    weights = weights.astype(np.float32)[..., None]
    sums = cv2.GaussianBlur(np.dstack([values * weights, weights]).astype(np.float32), (0, 0), sigma)
    levels = [sums]
    while min(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    mean = levels[-1][..., :-1] / np.maximum(levels[-1][..., -1:], 1e-20)
    for level in reversed(levels):
        coarse = cv2.resize(mean, level.shape[1::-1]).reshape(*level.shape[:2], -1)
        lacking = np.maximum(0.2 - level[..., -1:], 0)
        mean = (level[..., :-1] + lacking * coarse) / (level[..., -1:] + lacking)
    return mean


def distance_from(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5)


def _room(known: np.ndarray, side: int) -> int:
    """In how many places a square of this side lies on known cells."""
    return int(cv2.erode(np.pad(known, 1).astype(np.uint8), np.ones((side, side), np.uint8)).sum())


def _gain(wanted: np.ndarray, offered: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """It fades away from the seam, or a tone would spread from piece to piece."""
    if not shared.any():
        return np.ones_like(wanted)
    tones = smooth(np.dstack([wanted, offered]), shared, _DETAIL_SIGMA) + _DARK
    logs = np.log(tones[..., :3] / tones[..., 3:])
    mean, gain, tint = logs.mean(axis=2, keepdims=True), np.log(_MOST_GAIN), np.log(_MOST_TINT)
    fade = np.exp(-distance_from(shared) / _GAIN_REACH)[..., None]
    return np.exp(fade * (mean.clip(-gain, gain) + (logs - mean).clip(-tint, tint)))


class _Matcher:
    """Squared differences over the cells that two windows both know, for every shift at once.

    Padfield, "Masked Object Registration in the Fourier Domain" (2012).
    """

    def __init__(self, features: np.ndarray, known: np.ndarray) -> None:
        self._shape = known.shape
        self._size = [fft.next_fast_len(length, real=True) for length in known.shape]
        self._spectra = self._transform(features, known)

    def best(
        self, features: np.ndarray, known: np.ndarray, piece: np.ndarray, place: tuple[int, int]
    ) -> tuple[int, int]:
        """The corner of the window that is most like this one at `place`, and knows all of `piece`."""
        ours = self._transform(features, known, piece).conj()
        mask, energy, detail, *_ = theirs = self._spectra
        products = [
            mask * ours[0],
            energy * ours[0] + mask * ours[1] - 2 * (theirs[3:] * ours[3:-1]).sum(axis=0),
            detail * ours[0],
            mask * ours[2],
            mask * ours[-1],
        ]
        height, width = np.subtract(self._shape, known.shape) + 1
        shared, error, their_detail, our_detail, landed = np.maximum(
            fft.irfft2(np.array(products), self._size)[:, :height, :width], 0
        )
        # Squared differences alone favour the blandest window, so the amount of detail must agree too.
        error = (error + (np.sqrt(their_detail) - np.sqrt(our_detail)) ** 2) / np.maximum(shared, 1) + 1e-5
        distance = np.hypot(np.arange(height)[:, None] - place[0], np.arange(width) - place[1]) / height
        cost = error * (1 + 0.5 * distance) * (known.sum() + 1) / (shared + 1)
        cost[landed < piece.sum() - 0.5] = np.inf
        top, left = np.unravel_index(cost.argmin(), cost.shape)
        return int(top), int(left)

    def _transform(self, features: np.ndarray, known: np.ndarray, *more: np.ndarray) -> np.ndarray:
        planes = features.transpose(2, 0, 1)
        stack = [known, (planes**2).sum(axis=0), planes[0] ** 2, *planes, *more]
        return fft.rfft2(np.array(stack, np.float32), self._size)
