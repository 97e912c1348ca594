"""Which rows a user asked for."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from ..errors import InputError
from ..result import Result

Only = Literal["objects", "background", "floaters", "moving", "static"]


def find_objects(result: Result, wanted: Sequence[int | str]) -> list[int]:
    """The ids of objects given by id or by name."""
    ids = []
    for key in wanted:
        found = [entry.id for entry in result.objects if str(entry.id) == (str(key).lstrip("0") or "0")]
        found = found or [entry.id for entry in result.objects if entry.name == key]
        if not found:
            raise InputError(
                f"there is no object {key!r} among the {len(result.objects)} at granularity {result.granularity:g}"
            )
        ids += found
    return ids


def select_rows(
    result: Result, objects: Sequence[int | str] = (), *, only: Only | None = None, invert: bool = False
) -> np.ndarray:
    """The ascending rows of the named objects, of a sort of object, or of all the rest. Never deleted ones."""
    if only is not None and only not in get_args(Only):
        raise InputError(f"only must be one of {', '.join(get_args(Only))}, not {only!r}")
    if only in ("moving", "static") and result.scene.motion is None:
        raise InputError(f"the scene is not 4D, so only={only} has no meaning")
    if invert and not len(objects) and only is None:
        raise InputError("invert leaves out a selection, so it needs objects or only")
    wanted = np.full(result.labels.max(initial=0) + 1, not len(objects))
    wanted[find_objects(result, objects)] = True
    if only is not None:
        sorts = {entry.id: (entry.kind, "moving" if entry.moving else "static") for entry in result.objects}
        # Unassigned rows count as static, so that the moving and static parts make up the scene.
        sorts[0] = ("", "static")
        wanted[[label for label, sort in sorts.items() if only.removesuffix("s") not in sort]] = False
    rows = np.flatnonzero((wanted ^ invert)[result.labels] & ~result.edited.deleted)
    if not len(rows):
        raise InputError("the selection holds no Gaussians")
    return rows
