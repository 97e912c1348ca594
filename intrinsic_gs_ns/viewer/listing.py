"""The list of objects, with its search and its thumbnails."""

import base64
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..editing import Session
from ..errors import InputError
from ..result.palette import UNASSIGNED
from ..result.portraits import thumbnails

MOST_LISTED = 400
_THUMBNAIL = 64


class Entry(NamedTuple):
    """One row of the list, as `page/list.js` reads it."""

    key: str
    """Its first row and its size. Unlike a label, it cannot come to mean another object."""
    label: int
    name: str
    colour: tuple[int, int, int]
    size: int
    weak: bool


@dataclass(frozen=True)
class Search:
    """What one page looks for."""

    text: str = ""
    by_looks: tuple[str, ...] | None = None
    """The keys that a model found for the text, best first. None until the user asks for that."""


class Listing:
    """The entries of a session's present result."""

    def __init__(self, session: Session) -> None:
        self.result = result = session.result
        labels = result.labels
        firsts = np.zeros(int(labels.max()) + 1, np.intp)
        firsts[labels[::-1]] = np.arange(len(labels))[::-1]
        self._firsts = firsts.tolist()
        self._objects = {entry.id: entry for entry in result.objects}
        self._unassigned = int(np.count_nonzero(session.rows_of(0)))
        self._labels = [*self._objects, *[0] * (self._unassigned > 0)]

    def entry(self, label: int) -> Entry:
        if label == 0:
            return Entry("unassigned", 0, "unassigned", UNASSIGNED, self._unassigned, False)
        found = self._objects[label]
        return Entry(
            f"{self._firsts[label]}-{found.size}", label, found.name, found.colour, found.size, found.weak
        )

    def label_of(self, key: str) -> int | None:
        """None if the object has changed since a page listed it."""
        label = 0 if key == "unassigned" else int(self.result.labels[int(key.partition("-")[0])])
        return label if self.entry(label).key == key else None

    def require(self, key: str) -> int:
        if (label := self.label_of(key)) is None:
            raise InputError("That object had just changed. Choose it again.")
        return label

    def listed(self, search: Search, selected: Collection[int]) -> dict[str, Any]:
        """What a page lists: the first matches, and whatever is selected."""
        matches, wanted = self._labels, search.text.strip().casefold()
        if wanted:
            named = [label for label in matches if wanted in self.entry(label).name.casefold()]
            alike = [label for key in search.by_looks or () if (label := self.label_of(key))]
            matches = list(dict.fromkeys(named + alike))
        note = f"The first {MOST_LISTED} of {len(matches):,} are listed." * (len(matches) > MOST_LISTED)
        if wanted and not matches:
            lack = "No name has" if search.by_looks is None else "Nothing looks like"
            note = f'{lack} "{search.text.strip()}".'
        labels = dict.fromkeys([*matches[:MOST_LISTED], *list(selected)[:MOST_LISTED]])
        return {"entries": [self.entry(label) for label in labels], "count": len(self._labels), "note": note}

    def status(self, selected: dict[int, int]) -> str:
        """`selected` counts the selected rows of each label."""
        if not selected:
            return "Nothing selected"
        entry, size = self.entry(next(iter(selected))), sum(selected.values())
        name = entry.name if size == entry.size else f"part of {entry.name}"
        return f"{name if len(selected) == 1 else f'{len(selected)} segments'}: {size:,} Gaussians"

    def thumbnails(self, keys: Sequence[str]) -> dict[str, str | None]:
        """A data URL for each key: empty for what is unassigned, and None for an object that has changed."""
        labels = {key: label for key in keys if (label := self.label_of(key))}
        images = thumbnails(self.result, list(labels.values()), _THUMBNAIL) if labels else []
        blanks = {key: "" if key == "unassigned" else None for key in keys}
        return blanks | dict(zip(labels, map(_data_url, images), strict=True))


def _data_url(rgba: np.ndarray) -> str:
    Image.fromarray(rgba).save(file := io.BytesIO(), "WEBP")
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
