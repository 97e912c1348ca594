"""Which objects a user means: by id, by name, by a point, by a box and by size."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np

from ..errors import InputError
from .objects import SceneObject
from .segmentation import Segmentation

Objects = Sequence[int | str | SceneObject] | np.ndarray
"""Ids, names or entries of `Result.objects`, in a list, an array or a tensor."""
_NEAREST = 16


def find(
    result: Segmentation,
    objects: Objects = (),
    *,
    point: Sequence[float] | None = None,
    box: Sequence[float] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
) -> list[int]:
    """The ids of the objects that are listed, at a point or in a box, if they are within the sizes.

    Sizes alone choose among all segments. The list is empty only if nothing was asked for.

    Args:
        objects: Ids, names or entries of `objects`. A name stands for every object that has it.
        point: x, y, z in the scene's frame, on or in an object at the middle time.
        box: Two opposite corners, as six numbers. It chooses what has most of its Gaussians inside.
        min_size: The least number of Gaussians.
        max_size: The greatest.
    """
    if isinstance(objects, str | SceneObject) or not isinstance(objects, Sized):
        raise InputError(f"objects must be a list of ids or names, not {type(objects).__name__}")
    ids = [label for item in objects for label in _by_id_or_name(result, item)]
    if point is not None:
        ids.append(int(result.labels[row_at(result, point)]))
    if box is not None:
        ids += _in_box(result, box)
    if min_size is not None or max_size is not None:
        least, most = min_size or 0, np.inf if max_size is None else max_size
        among = map(result.object, ids) if ids else result.objects
        if not (ids := [entry.id for entry in among if least <= entry.size <= most]):
            limits = [f"at {w} {n:,}" for w, n in (("least", min_size), ("most", max_size)) if n is not None]
            raise InputError(f"no chosen object has {' and '.join(limits)} Gaussians")
    return list(dict.fromkeys(ids))


def row_at(result: Segmentation, point: Sequence[float]) -> int:
    """The nearest row of the segment that most of the solid Gaussians at a point belong to."""
    place, gaussians = numbers("point", point, 3), result.scene.at()
    offsets = gaussians.means - place.astype(gaussians.means.dtype)
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    rows = np.flatnonzero((result.labels > 0) & gaussians.usable)
    if len(rows) > _NEAREST:
        rows = rows[np.argpartition(distances[rows], _NEAREST)[:_NEAREST]]
    if len(rows):
        votes = gaussians.opacities[rows] / np.maximum(distances[rows].astype(float), 1e-30) ** 2 + 1e-30
        entry = result.object(int(np.bincount(result.labels[rows], votes).argmax()))
        row = min(rows[result.labels[rows] == entry.id], key=distances.__getitem__)
        if distances[row] <= np.linalg.norm(entry.box.size) / 2 + 3 * gaussians.scales[row].max():
            return int(row)
    raise InputError(f"there is no object at {_listed(place)}: give a point in the scene's own frame")


def numbers(name: str, values: Any, count: int) -> np.ndarray:
    """(count,) finite floats, from what a user gave."""
    try:
        array = np.array(values.tolist() if hasattr(values, "tolist") else values, float).reshape(count)
    except TypeError, ValueError:
        array = np.array(np.nan)
    if not (np.abs(array) < np.finfo(np.float32).max ** 0.25).all():
        raise InputError(f"{name} must be {count} finite numbers, not {values!r}")
    return array


def _by_id_or_name(result: Segmentation, item: Any) -> list[int]:
    key = item.id if isinstance(item, SceneObject) else item.item() if hasattr(item, "item") else item
    if not isinstance(key, str):
        return [result.object(key).id]
    by_id = [entry.id for entry in result.objects if str(entry.id) == key.lstrip("0")]
    named = [entry for entry in result.objects if entry.name == key]
    # A given name goes before a kind and number that read the same.
    by_name = [entry.id for entry in named if entry.named_by] or [entry.id for entry in named]
    if by_id and by_name and by_id != by_name:
        raise InputError(
            f"{key} is an id, and also the name of object {by_name[0]}: write 0{key} or 0{by_name[0]}"
        )
    if not by_id and not by_name:
        raise InputError(f"there is no object {key!r} at granularity {result.granularity:g}")
    return by_id or by_name


def _in_box(result: Segmentation, box: Sequence[float]) -> list[int]:
    low, high = np.sort(numbers("box", box, 6).reshape(2, 3), axis=0)
    means, sizes = result.scene.at().means, result.edited.sizes
    inside = np.bincount(result.labels[((means >= low) & (means <= high)).all(axis=1)], minlength=len(sizes))
    if not (ids := [label for label in np.flatnonzero(2 * inside > sizes).tolist() if label]):
        raise InputError(f"no object lies mostly in the box from {_listed(low)} to {_listed(high)}")
    return ids


def _listed(point: np.ndarray) -> str:
    return f"({', '.join(f'{value:g}' for value in point)})"
