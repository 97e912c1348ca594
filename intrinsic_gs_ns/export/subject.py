"""The subject of a capture: what someone walked round, without what it stands on.

Trainers put their finest Gaussians where the cameras looked. From that focus a level is lowered. What hangs
together above it is the subject, as soon as a surface shows all round it just below.
"""

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..result import Result
from ..result.miniature import Miniature

_SAMPLE = 200_000
_CELLS = 96
_REACH = 3.5
"""Half the side of the grid, in radii of the focus."""
_LEAST_ATTENTION = 0.05
_LEAST_SCORE = 0.2
"""How surrounded a subject is, times the root of its share of the attention."""
_COMPANION = 0.4
"""A separate thing belongs too if it draws this much of the main one's attention, as a second shoe does."""
_SLAB, _BAND = 0.12, 0.25
"""How far below and beside a subject its support is sought, in its own sizes."""
_SECTORS = 12
_WHOLE = 0.8


def with_subject(result: Result) -> tuple[Result, list[int]]:
    """A copy in which the subject is one object, and its id."""
    if not (mask := subject_rows(result)).any():
        raise InputError("no subject stands out in this scene: choose objects by their ids")
    result, ids = result.isolate(mask)
    result = result.merge(ids) if len(ids) > 1 else result
    ids = [int(result.labels[mask.argmax()])]
    return (result if result.object(ids[0]).named_by else result.rename(ids, "subject")), ids


def subject_rows(result: Result) -> np.ndarray:
    """(N,) bool."""
    few = Miniature.of(result, None, _SAMPLE)
    if not len(few.rows):
        return np.zeros(len(result.labels), bool)
    opacities, sizes = result.scene.at().opacities[few.rows], result.scene.at().log_scales[few.rows]
    widths = np.exp(np.sort(sizes, axis=1)[:, 1:].clip(-30).mean(axis=1))
    weights = few.counts * (opacities + 1e-6)
    detail = weights / np.maximum(widths, np.quantile(widths, 0.3))
    centre, radius = _focus(few, detail)
    attention = detail * np.exp(-0.5 * ((few.points - centre) ** 2).sum(axis=1) / radius**2)
    # Walls would tie the subject to its surroundings. But the subject itself may pass for background.
    totals = np.bincount(few.labels, attention)
    may_belong = few.is_object | (totals > 0.5 * totals.sum())[few.labels]
    cell = 2 * _REACH * radius / _CELLS
    points = (few.points - centre) / cell + _CELLS / 2
    owners, spread = _spread(few, opacities, points, cell)
    shared = attention / np.bincount(owners)
    grid = _Grid(spread, few.labels[owners], shared[owners], opacities[owners] > 0.1, may_belong[owners])
    is_subject, is_support = (mask[: len(points)] for mask in grid.divide())

    def shares(groups: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """(N,): the mean vote of each row's group."""
        count = int(groups.max()) + 1
        return (
            np.bincount(groups[few.rows], weights * votes, count)
            / (np.bincount(groups[few.rows], weights, count) + 1e-30)
        )[groups]

    # Leaves have exact borders, so they vote as wholes. Where the grid cannot tell, their segment does.
    segment_belongs = shares(result.labels, is_subject) > 0.5
    votes = shares(result.grouping.leaf_of_row + 1, 1.0 * is_subject - is_support)
    # The grid's support is a plane, so it trims no segment that the method is sure of.
    is_sure = np.isin(result.labels, [o.id for o in result.objects if o.kind == "object" and not o.weak])
    found = np.where(segment_belongs, is_sure | (votes > -0.7), votes > 0.4) & (result.labels > 0)
    # Nor does it add the folds of a cloth to a subject that is nearly all in such segments.
    is_whole = weights[(found & is_sure)[few.rows]].sum() > _WHOLE * weights[found[few.rows]].sum()
    return found & segment_belongs if is_whole else found


def _focus(few: Miniature, detail: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and radius of where the detail crowds, and where the cameras aim if there are any."""
    weights, cameras = detail.astype(np.float64), few.result.scene.cameras
    for camera in cameras[:: len(cameras) // 16 + 1]:
        rays = few.gaussians.means - camera.position
        cosines = rays @ camera.world_to_camera[2, :3] / (np.linalg.norm(rays, axis=1) + 1e-30)
        weights *= 0.75 + 0.25 * np.exp(10 * (cosines - 1))
    points = few.points[np.random.default_rng(0).choice(len(weights), 4000, p=weights / weights.sum())]
    centre = np.median(points, axis=0)
    for _ in range(6):
        distances = np.linalg.norm(points - centre, axis=1)
        centre = points[distances <= np.quantile(distances, 0.6)].mean(axis=0)
    return centre, float(np.median(distances)) or 1.0


def _spread(
    few: Miniature, opacities: np.ndarray, points: np.ndarray, cell: float
) -> tuple[np.ndarray, np.ndarray]:
    """The centres, and then points strewn over wide Gaussians, which would leave gaps. Each has its owner."""
    areas = np.sort(few.gaussians.scales / cell, axis=1)[:, 1:].prod(axis=1)
    counts = (opacities > 0.5) * (abs(points / _CELLS - 0.5) < 0.5).all(axis=1) * np.minimum(15 * areas, 200)
    wide = np.repeat(np.arange(len(points)), (counts * min(1, _SAMPLE / (counts.sum() + 1))).astype(int))
    steps = np.random.default_rng(0).uniform(-1, 1, (len(wide), 3, 1))
    strewn = points[wide] + (few.gaussians.take(wide).axes() @ steps)[..., 0] @ few.axes.T / cell
    return np.r_[np.arange(len(points)), wide], np.vstack([points, strewn])


class _Grid:
    """Points in cells round the focus, with z up. A body is a boolean grid, and a level an index along z."""

    def __init__(
        self,
        points: np.ndarray,
        labels: np.ndarray,
        attention: np.ndarray,
        is_solid: np.ndarray,
        may_belong: np.ndarray,
    ) -> None:
        self.points, self.labels, self.may_belong = points, labels, may_belong
        self.cells = tuple(points.clip(0, _CELLS - 1).astype(int).T)
        is_near = ((points >= 0) & (points < _CELLS)).all(axis=1)
        self.is_solid = is_solid & is_near
        self.occupied = self._sum(self.is_solid) > 0
        self.things = self._sum(self.is_solid & may_belong) > 0
        self.attention = self._sum(attention * (is_near & may_belong))
        self.attention /= self.attention.sum() or 1

    def _sum(self, values: np.ndarray) -> np.ndarray:
        shape = (_CELLS,) * 3
        return np.bincount(np.ravel_multi_index(self.cells, shape), values, _CELLS**3).reshape(shape)

    def divide(self) -> tuple[np.ndarray, np.ndarray]:
        """Two (M,) masks: what is surely the subject, and what is surely its support."""
        level = self._support_level()
        body = self._standing(level)
        is_subject = ndimage.binary_dilation(body, np.ones((3, 3, 1)))[self.cells]
        if not level:
            return is_subject & self.may_belong, np.zeros_like(is_subject)
        footprint, band, depth = _surroundings(body)
        x, y, z = self.points.T
        is_beneath = ndimage.binary_dilation(footprint)[self.cells[:2]]
        ring = self.is_solid & band[self.cells[:2]] & (z < level) & (z >= level - depth)
        # The level is only as fine as the cells, and the support may slope.
        terms, close = np.c_[x, y, np.ones(len(x))], ring
        heights = z - np.median(z[ring])
        for _ in range(5):
            close = ring & (abs(heights) <= np.quantile(abs(heights[ring]), 0.6))
            heights = z - terms @ np.linalg.lstsq(terms[close], z[close], rcond=None)[0]
        roughness = 3 * np.median(abs(heights[ring])) + 0.05 * depth
        is_subject |= (is_beneath | band[self.cells[:2]]) & (z < level)
        return is_subject & (heights > roughness), heights < np.where(is_beneath, -roughness, roughness)

    def _support_level(self) -> int:
        """The level just above the highest support, or 0 if nothing stands on any."""
        above = np.cumsum(self.attention.sum(axis=(0, 1))[::-1])[::-1]
        best, best_score = 0, _LEAST_SCORE
        for level in np.flatnonzero(above > _LEAST_ATTENTION)[:0:-1].tolist():
            body = self._standing(level)
            score = self._surrounded(body, level) * np.sqrt(self.attention[body].sum()) if body.any() else 0
            if score > _LEAST_SCORE:
                score *= 0.25 + 0.75 * self._wholeness(body)
            if score > best_score:
                best, best_score = level, score
            elif best and score < 0.5 * best_score:
                break
        return best

    def _standing(self, level: int) -> np.ndarray:
        """What hangs together above a level, and draws the most attention."""
        parts, _ = ndimage.label(self.things & (np.arange(_CELLS) >= level), np.ones((3, 3, 3)))
        totals = np.bincount(parts.ravel(), self.attention.ravel())
        totals[0] = -1
        return (totals >= _COMPANION * max(totals.max(), 0))[parts]

    def _wholeness(self, body: np.ndarray) -> float:
        """The share of a body that is in segments which lie mostly within it, unlike a head on its trunk."""
        inside = np.bincount(self.labels, body[self.cells])
        return float(inside[2 * inside > np.bincount(self.labels)].sum() / inside.sum())

    def _surrounded(self, body: np.ndarray, level: int) -> float:
        """How much of the band round a body is covered just below the level, on its barer sides."""
        footprint, band, depth = _surroundings(body)
        slab = self.occupied[:, :, max(level - depth, 0) : level].max(axis=2)
        x, y = (np.argwhere(band) - np.argwhere(footprint).mean(axis=0)).T
        sectors = np.floor(np.arctan2(y, x) / (2 * np.pi) * _SECTORS).astype(int) % _SECTORS
        covered = np.bincount(sectors, slab[band], _SECTORS) / np.bincount(sectors, None, _SECTORS).clip(1)
        return float(np.sort(covered)[: _SECTORS // 3].mean())


def _surroundings(body: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """A body's footprint, the band of cells round that, and how many cells below it a support may lie."""
    outline = body.any(axis=2)
    footprint = ndimage.binary_fill_holes(ndimage.binary_closing(outline, iterations=2) | outline)
    width = np.sqrt(footprint.sum())
    band = ~footprint & (ndimage.distance_transform_edt(~footprint) < _BAND * width + 1.5)
    return footprint, band, int(np.ceil(_SLAB * max(width, np.count_nonzero(body.any(axis=(0, 1))))))
