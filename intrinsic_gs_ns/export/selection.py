"""Which rows a user asked for."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np

from ..errors import InputError
from ..options import Only, check_choice
from ..result import Result, SceneObject


def find_objects(result: Result, wanted: Sequence[int | str]) -> list[int]:
    """The ids of objects given by id or by name."""
    if isinstance(wanted, str | SceneObject) or not isinstance(wanted, Sized):
        raise InputError(f"objects must be a list of ids or names, not {type(wanted).__name__}")
    by_id = {str(entry.id): [entry.id] for entry in result.objects} if len(wanted) else {}
    ids = []
    for item in wanted:
        key = _key(item)
        found = by_id.get(str(key).lstrip("0")) or [entry.id for entry in result.objects if entry.name == key]
        if not found:
            raise InputError(f"there is no object {key!r} at granularity {result.granularity:g}")
        ids += found
    return ids


def _key(item: Any) -> int | str:
    """Ids also come as entries of `Result.objects`, and as elements of arrays and tensors."""
    if isinstance(item, SceneObject):
        return item.id
    return item.item() if hasattr(item, "item") else item


def select_rows(
    result: Result, objects: Sequence[int | str] = (), *, only: Only | None = None, invert: bool = False
) -> np.ndarray:
    """The ascending rows of some objects, of a sort of object, or of all the rest. Never deleted ones."""
    ids = find_objects(result, objects)
    if only is not None:
        check_choice("only", only, Only)
    if only in ("moving", "static") and result.scene.motion is None:
        raise InputError(f"the scene is not 4D, so only={only} has no meaning")
    if invert and not ids and only is None:
        raise InputError("invert leaves out a selection, so it needs objects or only")
    wanted = np.full(result.labels.max(initial=0) + 1, not ids)
    wanted[ids] = True
    if only is not None:
        sorts = {entry.id: (entry.kind, "moving" if entry.moving else "static") for entry in result.objects}
        # Unassigned rows count as static, so that the moving and static parts make up the scene.
        sorts[0] = ("", "static")
        wanted[[label for label, sort in sorts.items() if only.removesuffix("s") not in sort]] = False
    rows = np.flatnonzero((wanted ^ invert)[result.labels] & ~result.edited.deleted)
    if not len(rows):
        raise InputError("the selection holds no Gaussians")
    return rows
