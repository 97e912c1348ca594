"""From what a user asks for to edits, and to a message that says what they did to what.

The viewer, the command and the API all come here. Rows are (N,) bool masks, and may hold parts of objects.
"""

from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from ..errors import InputError, printable
from ..methods.grouping import KINDS
from ..options import Up
from .choice import numbers
from .edits import Delete, Edit, Merge, Rename, Rows, SetKind, SetUp, Split, Step, Suggest, single_edits
from .segmentation import Segmentation
from .stepping import main_row, part_of

LONGEST_NAME = 80
_MOST_LISTED = 4
_LEAST_PIECE = 0.02
"""Of an object that was merged. Less than this is strays, which Split does not give back."""


def merge[S: Segmentation](result: S, mask: np.ndarray) -> S:
    """Make the rows one object."""
    after = _with(result, *_keeping_names(result, mask), Merge(Rows.of(mask)))
    return _step(result, after, f"Merged {titles(result, mask)} into {titles(after, mask)}.")


def rename[S: Segmentation](result: S, mask: np.ndarray, name: str) -> S:
    """Make the rows one object, with this name. An empty name removes the name."""
    name = _checked_name(name)
    after = _with(result, *_keeping_names(result, mask), Rename(Rows.of(mask), name))
    was, entry = titles(result, mask), after.object(int(after.labels[mask.argmax()]))
    if not name:
        return _step(result, after, f"Removed the name of {was}.")
    kinds = {result.object(label).kind for label in _covered(result, mask) if label}
    remark = f" Its kind is now {entry.kind}." if kinds - {entry.kind} else ""
    return _step(result, after, f"Named {was} {entry.title}.{remark}")


def delete[S: Segmentation](result: S, mask: np.ndarray) -> S:
    after = _with(result, *_keeping_names(result, mask, least=1.0), Delete(Rows.of(mask)))
    return _step(result, after, f"Deleted {titles(result, mask)}: {np.count_nonzero(mask):,} Gaussians.")


def set_kind[S: Segmentation](result: S, mask: np.ndarray, kind: str) -> S:
    """Give each segment of the rows a kind. Those that they cover in part are cut."""
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    after = _with(isolate(result, mask), SetKind(Rows.of(mask), kind))
    return _step(result, after, f"Set the kind of {titles(result, mask)} to {kind}.")


def split[S: Segmentation](result: S, mask: np.ndarray, anchor: int | None = None) -> S:
    """Cut the rows out of the segments that they cover in part, or else cut each of them in two.

    The row `anchor` says which part to cut off.
    """
    if partly := _partly_covered(result, mask):
        parts = {label: mask & (result.labels == label) for label in partly}
    else:
        found = {label: _part(result, label, anchor) for label in _covered(result, mask)}
        parts = {label: part for label, part in found.items() if part is not None}
    if not parts:
        raise InputError(
            f"There are no parts in {titles(result, mask)}. The viewer can cut it by clicks or a box."
        )
    after, lines = result, []
    for label, part in parts.items():
        whole = _rows(result, label)
        after = _with(after, _cut(result, label, part, both=not partly))
        after = _with(after, *_former_names(after, [part, whole & ~part] if label else [part]))
        lines.append(f"Split {titles(result, whole)} into {titles(after, whole)}.")
    return _step(result, after, " ".join(lines) if len(lines) <= 2 else f"Split {len(lines)} segments.")


def take_out[S: Segmentation](result: S, kept: np.ndarray, removed: np.ndarray) -> S:
    """Cut `removed` from each segment that also holds some of `kept`, which keeps the number and the name."""
    touched = np.isin(result.labels, list(set(_covered(result, removed)) & set(_covered(result, kept))))
    after, removed = isolate(result, (kept | removed) & touched), removed & touched
    parts = tuple(Rows.of(removed & (after.labels == label)) for label in _covered(after, removed))
    after = _with(after, Split(parts))
    return _step(result, after, f"Took {titles(after, removed)} out of {titles(result, touched)}.")


def set_up[S: Segmentation](result: S, up: str | Sequence[float] | np.ndarray | None) -> S:
    """Correct the up direction with an axis, such as "z" or "-y", or a vector. None takes that back."""
    after = _with(result, SetUp(None if up is None else tuple(up_vector(up).tolist())))
    direction = ", ".join(f"{value + 0:g}" for value in after.up.round(3))
    return _step(result, after, f"Set up to ({direction}){', as it was segmented' if up is None else ''}.")


def suggest[S: Segmentation](result: S, names: Mapping[int, str], model: str) -> S:
    """Keep a model's names for the objects that the user has not named."""
    cleaned = {result.object(label).id: _clean(name)[:LONGEST_NAME] for label, name in names.items()}
    free = {label: name for label, name in cleaned.items() if name and label not in result.edited.namings}
    number_of_label = np.zeros(len(result.edited.sizes), np.int32)
    number_of_label[list(free)] = np.arange(len(free)) + 1
    after = _with(result, Suggest.of(list(free.values()), model, number_of_label[result.labels]))
    return _step(
        result, after, f"Gave {len(free):,} of the objects model-labelled names, by {printable(model)}."
    )


def undo[S: Segmentation](result: S) -> S:
    """Take back the last edit."""
    if not result.edits:
        raise InputError("There is nothing to undo.")
    *edits, last = result.edits
    return result.derived(edits=tuple(edits), undone=(*result.undone, last), message=f"Undid: {said(last)}")


def redo[S: Segmentation](result: S) -> S:
    """Bring back the last edit that was undone."""
    if not result.undone:
        raise InputError("There is nothing to redo.")
    *undone, last = result.undone
    return result.derived(edits=(*result.edits, last), undone=tuple(undone), message=f"Redid: {said(last)}")


def as_one[S: Segmentation](before: Segmentation, after: S) -> S:
    """Join the edits that `after` has beyond `before`, so that one Undo takes them all back."""
    added = after.edits[len(before.edits) :]
    if not added or after.edits[: len(before.edits)] != before.edits:
        return after
    if len(added) == 1:  # a later edit may have changed nothing, and said so
        return after if before.undone[-1:] == added else after.derived(message=said(added[0]))
    message = " ".join(map(said, added)) if len(added) <= _MOST_LISTED else f"Made {len(added)} edits."
    return after.derived(edits=(*before.edits, Step(tuple(single_edits(added)), message)), message=message)


def isolate[S: Segmentation](result: S, mask: np.ndarray) -> S:
    """The result with the rows cut out of each segment that they cover in part."""
    labels = {*_partly_covered(result, mask), *{0} & set(_covered(result, mask))}
    return _with(result, *(_cut(result, label, mask & (result.labels == label)) for label in sorted(labels)))


def said(edit: Edit) -> str:
    """What an edit did. Those of format 1 do not record it."""
    if isinstance(edit, Step):
        return printable(edit.said)
    name = f' to "{printable(edit.name)}"' if isinstance(edit, Rename) else ""
    return f"{type(edit).__name__}{name}."


def titles(result: Segmentation, mask: np.ndarray) -> str:
    """The segments that the rows lie in, for a message."""
    partly = set(_partly_covered(result, mask))
    labels = sorted(_covered(result, mask), key=lambda label: (label not in result.edited.namings, label))
    words = [
        "part of " * (label in partly)
        + (printable(result.object(label).title) if label else "what is unassigned")
        for label in labels
    ]
    if len(words) > _MOST_LISTED:
        words[_MOST_LISTED - 1 :] = [f"{len(words) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def up_vector(up: str | Sequence[float] | np.ndarray) -> np.ndarray:
    """(3,) of length one, from an axis such as "z", "-y" or "minus-y", or from a vector."""
    if not isinstance(up, str):
        if not (length := np.linalg.norm(vector := numbers("up", up, 3))):
            raise InputError("up must be a direction, not zero")
        return vector / length
    axis = up.lower().removeprefix("+")
    if (axis := f"minus{axis}" if axis.startswith("-") else axis) not in get_args(Up):
        raise InputError(f"up must be one of {', '.join(get_args(Up))}, or three numbers, not {up!r}")
    return np.eye(3)["xyz".index(axis[-1])] * (-1 if axis.startswith("minus") else 1) + 0.0


def _with[S: Segmentation](result: S, *edits: Edit) -> S:
    return result.with_edits((*result.edits, *edits))


def _step[S: Segmentation](before: S, after: S, message: str) -> S:
    """Record the new edits as one step, unless they changed nothing."""
    if (
        after.objects == before.objects
        and np.array_equal(after.up, before.up)
        and np.array_equal(after.labels, before.labels)
        and np.array_equal(after.edited.deleted, before.edited.deleted)
        and after.edited.kinds == before.edited.kinds
    ):
        return before.derived(message="That changes nothing.")
    step = Step(after.edits[len(before.edits) :], message)
    return after.derived(edits=(*before.edits, step), message=message)


def _clean(name: str) -> str:
    return " ".join(printable(name).split())


def _checked_name(name: str) -> str:
    if len(name := _clean(name)) > LONGEST_NAME:
        raise InputError(f"A name can have {LONGEST_NAME} characters at most.")
    if name.isdecimal():
        raise InputError(f'The name {name} would be taken for an id. Add a word, as in "box {name}".')
    return name


def _rows(result: Segmentation, label: int) -> np.ndarray:
    rows = result.labels == label
    return rows if label else rows & result.scene.gaussians.usable & ~result.edited.deleted


def _covered(result: Segmentation, mask: np.ndarray) -> list[int]:
    return np.flatnonzero(np.bincount(result.labels[mask])).tolist()


def _partly_covered(result: Segmentation, mask: np.ndarray) -> list[int]:
    sizes = result.edited.sizes.copy()
    counts = np.bincount(result.labels[mask], minlength=len(sizes))
    if counts[0]:
        sizes[0] = np.count_nonzero(_rows(result, 0))
    return np.flatnonzero((counts > 0) & (counts < sizes)).tolist()


def _named_share(result: Segmentation, label: int, mask: np.ndarray) -> float:
    """How much the mask holds of the rows that were given the object's name, before any merge into it."""
    rows = result.edited.namings[label].rows.indices
    rows = rows[result.labels[rows] == label]
    return float(mask[rows].mean() if len(rows) else mask[result.labels == label].mean())


def _cut(result: Segmentation, label: int, part: np.ndarray, *, both: bool = False) -> Split:
    """A name, and the number with it, goes where most of the named rows go. Otherwise the rest keeps the
    number, or with `both`, the larger part."""
    rest = _rows(result, label) & ~part
    if label in result.edited.namings:
        is_heir = _named_share(result, label, part) > 0.5
    elif both:
        is_heir = int(part.sum()) > int(rest.sum())
    else:
        return Split((Rows.of(part),))
    return Split(tuple(map(Rows.of, (part, rest) if is_heir else (rest, part))))


def _keeping_names(result: Segmentation, mask: np.ndarray, least: float = 0.5) -> list[Split]:
    """Cuts after which a name goes with the rows, if they hold that share of what was named."""
    named = [label for label in _partly_covered(result, mask) if label in result.edited.namings]
    return [
        _cut(result, label, mask & (result.labels == label))
        for label in named
        if _named_share(result, label, mask) >= least
    ]


def _former_names(result: Segmentation, parts: Sequence[np.ndarray]) -> list[Rename]:
    """A part that had a name of its own before it was merged gets it back."""
    renames = [edit for edit in single_edits(result.edits) if isinstance(edit, Rename)]
    restored = []
    for part in parts:
        size = int(np.count_nonzero(part))
        for edit in reversed(renames) if result.labels[part.argmax()] not in result.edited.namings else ():
            if 2 * int(part[edit.rows.indices].sum()) > max(size, len(edit.rows.indices)):
                if edit.name and edit not in result.edited.namings.values():
                    restored.append(Rename(Rows.of(part), edit.name))
                break
    return restored


def _part(result: Segmentation, label: int, anchor: int | None) -> np.ndarray | None:
    """The part of a segment that holds the anchor: what was merged into it, or else one of its nodes."""
    whole = _rows(result, label)
    size = np.count_nonzero(whole)
    if anchor is None or not whole[anchor]:
        anchor = main_row(result.grouping, whole)
    part = whole & (result.automatic.labels == result.automatic.labels[anchor])
    if np.count_nonzero(part) > (1 - _LEAST_PIECE) * size:
        part = part_of(result.grouping, whole, anchor)
    return part if 0 < np.count_nonzero(part) < size else None
