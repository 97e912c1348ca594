"""The pictures to judge a run by, and to find an object's id in."""

from functools import partial
from operator import call

import numpy as np

from ..scene import Camera, Scene
from ..scene.scene import MIDDLE_TIME
from ..threads import map_threads
from .images import numbered_overlay, over, to_bytes, write_numbers
from .miniature import Miniature
from .palette import palette
from .portraits import object_sheet
from .segmentation import Segmentation
from .shapes import rows_by_label
from .showcase import best_views

_FILES = ("overview.png", "objects.png", "plan.png")
_VIEWS = 3
_LONGEST_SIDE = 400
_GAP = 4
_LEAST_GAUSSIANS, _SHARE_DRAWN = 60_000, 0.2
_MOST_GAUSSIANS = 1_500_000
_SPECK = 1 / 3000
"""Objects with less of the plan's Gaussians get no number, which would hide those of their neighbours."""
_PLAN_CELLS = 32
_PLAN_DISTANCE = 50
"""In widths of the plan: far enough for walls to stand straight."""
_PAPER = (0.13, 0.13, 0.14)


def pictures(result: Segmentation) -> dict[str, np.ndarray]:
    """(H, W, 3) uint8 images of the middle time, by their file names."""
    miniature = Miniature.of(result, None, max(_LEAST_GAUSSIANS, int(_SHARE_DRAWN * len(result.labels))))
    if not len(miniature.rows):  # everything was deleted
        return dict.fromkeys(_FILES, np.zeros((1, 1, 3), np.uint8))
    sharp = Miniature.of(result, None, _MOST_GAUSSIANS)
    cameras = best_views(miniature, _VIEWS, _timely_cameras(result.scene))
    # The sheet is mostly Python, so it runs well beside the views' kernels.
    jobs = [partial(object_sheet, miniature), *(partial(_view, sharp, camera) for camera in cameras)]
    sheet, *rows, plan = map_threads(call, [*jobs, partial(_plan, miniature)])
    width = max(row.shape[1] for row in rows)
    views = np.vstack([_pad(row, 0, width - row.shape[1]) for row in rows])
    return dict(zip(_FILES, (views, sheet, plan), strict=True))


def _view(miniature: Miniature, camera: Camera) -> np.ndarray:
    """The scene beside its segmentation."""
    frame = miniature.frame(camera.within(_LONGEST_SIDE))
    colour = over(frame.blend(miniature.gaussians.colours), miniature.result.scene.background)
    images = to_bytes(colour), numbered_overlay(colour, frame.label_map(miniature.labels))
    return np.hstack([_pad(image, _GAP // 2, 0) for image in images])


def _timely_cameras(scene: Scene) -> list[Camera]:
    """A 4D scene is sharp only from the cameras near its time."""
    if scene.motion is None:
        return list(scene.cameras)
    cameras = sorted(scene.cameras, key=lambda camera: abs((camera.time or 0) - MIDDLE_TIME))
    return cameras[: max(_VIEWS, len(cameras) // 3)]


def _pad(image: np.ndarray, border: int, right: int) -> np.ndarray:
    return np.pad(image, [(border, border), (border, border + right), (0, 0)], constant_values=255)


def _plan(miniature: Miniature) -> np.ndarray:
    """From above, with the ceiling off, each object tinted and its id on it."""
    objects = miniature.points[miniature.is_object]
    objects = objects[:: len(objects) // 5000 + 1]
    turn = _square_turn(miniature, objects[:, :2])
    low, high = np.quantile(objects[:, :2] @ turn.T, [0.003, 0.997], axis=0)
    centre, extent = (low + high) / 2, high - low
    extent += 0.15 * extent.max() + 4 * np.median(miniature.gaussians.scales[:1000])
    places = (miniature.points[:, :2] @ turn.T - centre) / extent + 0.5
    shown = np.flatnonzero(~_overhead(miniature, places, objects[:, 2]))
    few, is_object = miniature.take(shown), miniature.is_object[shown]

    labels = np.where(is_object, few.labels, 0)
    least = _SPECK * np.count_nonzero(labels)
    members = {label: rows for label, rows in enumerate(rows_by_label(labels)) if label and len(rows) > least}
    pixels = np.clip(6000 * len(members), 450**2, 1100**2)
    width, height = np.ceil(extent * np.sqrt(pixels / extent.prod())).astype(int).tolist()
    target = np.r_[centre @ turn, np.median(objects[:, 2])] @ few.axes
    camera = Camera.looking_at(
        target + _PLAN_DISTANCE * extent[0] * few.axes[2],
        target,
        turn[1] @ few.axes[:2],
        fov=np.degrees(2 * np.arctan(0.5 / _PLAN_DISTANCE)),
        width=width,
        height=height,
    )
    colours = few.gaussians.colours
    tinted = 0.55 * colours + np.float32(0.45 / 255) * palette(int(labels.max(initial=0)))[labels]
    blended = few.frame(camera).blend(np.where(is_object[:, None], tinted, 0.7 * colours))
    numbers = []
    for label, rows in sorted(members.items(), key=lambda member: -len(member[1])):
        own = places[shown[rows[:: len(rows) // 200 + 1]]]
        x, y = own[np.abs(own - own.mean(axis=0)).sum(axis=1).argmin()]  # on the object, even if it is a ring
        if 0 <= x <= 1 and 0 <= y <= 1:
            numbers.append((label, int(x * width), int((1 - y) * height)))
    return write_numbers(to_bytes(over(blended, _PAPER)), numbers)


def _square_turn(miniature: Miniature, points: np.ndarray) -> np.ndarray:
    """The (2, 2) rotation that squares the plan with walls and edges, with its longer side across."""
    few = miniature.gaussians.take(np.arange(0, len(miniature.rows), len(miniature.rows) // 4000 + 1))
    east, north = (miniature.axes[:2] @ few.axes()).transpose(1, 0, 2)
    # Gaussians stretch along edges. Squaring twice makes directions a right angle apart agree.
    level = east + 1j * north
    stretches = (level**2).sum(axis=1) / ((abs(level) ** 2).sum(axis=1) + 1e-300)
    votes = stretches**2
    tried = np.radians(np.arange(90))
    support = np.maximum((np.exp(-4j * tried)[:, None] * votes[abs(votes) > 0.7]).real, 0) ** 16
    angle = tried[support.sum(axis=1).argmax()]
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    across, along = (points @ turn.T).std(axis=0)
    return turn if across >= along else np.array([turn[1], -turn[0]])


def _overhead(miniature: Miniature, places: np.ndarray, object_heights: np.ndarray) -> np.ndarray:
    """(M,) bool: what hangs above most objects, and well above the ground beneath it, such as a ceiling."""
    heights = miniature.points[:, 2]
    bottom, middle, top = np.quantile(object_heights, [0.02, 0.7, 0.95])
    cells = (places.clip(0, 1) * (_PLAN_CELLS - 1)).astype(int) @ [_PLAN_CELLS, 1]
    ground = np.full(_PLAN_CELLS**2, np.inf)
    np.minimum.at(ground, cells, heights)
    is_high = (heights > middle) & (heights - ground[cells] > 0.4 * (top - bottom))
    # A piece of ceiling may have been taken for an object. It is high all over, and covers much.
    labels = miniature.labels
    sizes = np.bincount(labels)
    covered = np.bincount(
        np.unique(labels * np.int64(len(ground)) + cells) // len(ground), minlength=len(sizes)
    )
    is_lid = (np.bincount(labels, is_high) > 0.9 * sizes) & (covered > 0.03 * len(ground))
    is_lid &= np.bincount(labels, heights > top) > 0.5 * sizes
    return is_high & (~miniature.is_object | is_lid[labels])
