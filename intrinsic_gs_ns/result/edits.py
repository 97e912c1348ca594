"""A user's corrections, as data, and what they make of the automatic labels.

Edits name rows, never labels, so they mean the same at any granularity and after a rerun.
"""

import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..methods.grouping import KINDS


@dataclass(frozen=True)
class Rows:
    """A set of a scene's rows, as a compressed bit mask."""

    row_count: int
    packed: bytes = field(repr=False)

    @staticmethod
    def of(mask: np.ndarray) -> Rows:
        """The rows where an (N,) bool mask is true."""
        return Rows(len(mask), zlib.compress(np.packbits(mask).tobytes(), level=1))

    def bits(self) -> np.ndarray:
        return _inflate(self.packed, (self.row_count + 7) // 8, "u1")

    @cached_property
    def indices(self) -> np.ndarray:
        return np.flatnonzero(np.unpackbits(self.bits(), count=self.row_count).view(bool)).astype(np.int32)


@dataclass(frozen=True)
class Merge:
    """These rows are one object."""

    rows: Rows


@dataclass(frozen=True)
class Split:
    """Each part is a segment. If they hold all that was split, the first keeps its number and name."""

    parts: tuple[Rows, ...]


@dataclass(frozen=True)
class Rename:
    """These rows are one object, with this name. An empty name removes the name."""

    rows: Rows
    name: str


@dataclass(frozen=True)
class Delete:
    """These rows are left out of every picture and export."""

    rows: Rows


@dataclass(frozen=True)
class SetKind:
    """A segment that lies mostly in these rows has this kind."""

    rows: Rows
    kind: str


@dataclass(frozen=True)
class SetUp:
    """The unit up direction, or None for the estimate."""

    up: tuple[float, ...] | None


@dataclass(frozen=True)
class Suggest:
    """A model's names. Each goes to the segment that mostly coincides with its rows, and changes no label."""

    names: tuple[str, ...]
    model: str
    row_count: int
    packed: bytes = field(repr=False)
    """Compressed little-endian int32: each row's name, counted from 1, or 0."""

    @staticmethod
    def of(names: Sequence[str], model: str, name_of_row: np.ndarray) -> Suggest:
        packed = zlib.compress(name_of_row.astype("<i4").tobytes(), level=1)
        return Suggest(tuple(names), model, len(name_of_row), packed)

    @cached_property
    def name_of_row(self) -> np.ndarray:
        return _inflate(self.packed, self.row_count, "<i4")


@dataclass(frozen=True)
class Step:
    """Edits that are undone together."""

    edits: tuple[Edit, ...]
    said: str
    """What they did to what."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    """Tells it from a like step, when the edits of two writers are joined."""


Edit = Merge | Split | Rename | Delete | SetKind | SetUp | Suggest | Step


def single_edits(edits: Iterable[Edit]) -> Iterator[Edit]:
    """The edits in order, with each step opened."""
    for edit in edits:
        yield from single_edits(edit.edits) if isinstance(edit, Step) else [edit]


def _inflate(packed: bytes, count: int, dtype: str) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    data = zlib.decompressobj().decompress(packed, max_length=size + 1)
    if len(data) != size:
        raise ValueError("a row set has the wrong length")
    return np.frombuffer(data, dtype)


@dataclass(frozen=True, eq=False)
class Edited:
    labels: np.ndarray
    """(N,) int32, and 0 where deleted. Untouched objects keep their numbers, so some may be unused."""
    sizes: np.ndarray
    """The number of rows of each label from 0."""
    deleted: np.ndarray
    """(N,) bool."""
    origins: dict[int, tuple[int, bool]]
    """The objects that edits made, which stay as they are at every granularity. For each, the automatic label
    that most of its rows have, and whether it holds most of that segment."""
    namings: dict[int, Rename]
    """For each object that the user named, the edit that did."""
    suggested: dict[int, str]
    """A model's names for the others."""
    kinds: dict[int, str]
    """The kinds that the user set, or else implied by naming or merging."""

    @property
    def names(self) -> dict[int, str]:
        """The user's names."""
        return {label: naming.name for label, naming in self.namings.items()}


def apply_edits(labels: np.ndarray, edits: Sequence[Edit]) -> Edited:
    """Replay edits over (N,) automatic labels, which are left as they are."""
    replay = _Replay(labels)
    for edit in single_edits(edits):
        replay.apply(edit)
    return replay.outcome()


class _Replay:
    def __init__(self, labels: np.ndarray) -> None:
        self.automatic, self.automatic_sizes = labels, np.bincount(labels, minlength=1)
        self.labels, self.sizes = labels.astype(np.int32), self.automatic_sizes.copy()
        self.deleted = np.zeros(len(labels), bool)
        self.kind_of_row = np.zeros(len(labels), np.uint8)  # counted from 1 where the user set it
        self.namings: dict[int, Rename] = {}
        self.made: dict[int, np.ndarray] = {}  # the rows that each object had when it was last gathered
        self.merged: set[int] = set()
        # With each batch of a model's names, the labels that the user renamed afterwards.
        self.suggestions: list[tuple[Suggest, set[int]]] = []

    def apply(self, edit: Edit) -> None:
        match edit:
            case Merge(rows):
                self.merged.add(self._gather(rows.indices))
            case Split(parts):
                for part in reversed(parts):
                    self._gather(part.indices)
            case Rename(rows):
                self.namings[label := self._gather(rows.indices)] = edit
                for _, overruled in self.suggestions:
                    overruled.add(label)
            case Delete(rows):
                self._take(rows.indices)
                self.sizes[0] += len(rows.indices)
                self.labels[rows.indices] = 0
                self.deleted[rows.indices] = True
            case SetKind(rows, kind):
                self.kind_of_row[rows.indices] = KINDS.index(kind) + 1
            case Suggest():
                self.suggestions.append((edit, set()))

    def outcome(self) -> Edited:
        alive = frozenset(label for label in self.made if self.sizes[label])
        namings = {label: edit for label, edit in self.namings.items() if edit.name and label in alive}
        kinds = dict.fromkeys((self.merged & alive) | set(namings), "object")
        kinds |= {label: KINDS[kind - 1] for label, kind, _ in self._majorities(self.kind_of_row)}
        suggested = {}
        for batch, overruled in self.suggestions:
            sizes, taken = np.bincount(batch.name_of_row), overruled | set(namings)
            for label, number, shared in self._majorities(batch.name_of_row):
                if label not in taken and 2 * shared > sizes[number]:
                    suggested[label] = batch.names[number - 1]
        origins = {label: self._origin(label) for label in alive}
        return Edited(self.labels, self.sizes, self.deleted, origins, namings, suggested, kinds)

    def _origin(self, label: int) -> tuple[int, bool]:
        rows = self.made[label]
        shares = np.bincount(self.automatic[rows[self.labels[rows] == label]])
        main = int(shares.argmax())
        return main, bool(main and 2 * shares[main] > self.automatic_sizes[main])

    def _gather(self, rows: np.ndarray) -> int:
        """Make the rows one object, heir to one that it swallows whole: a named one, or the largest."""
        taken = self._take(rows)
        swallowed = [label for label in np.flatnonzero((taken > 0) & (self.sizes == 0)).tolist() if label]
        named = {label for label in swallowed if label in self.namings and self.namings[label].name}
        label = max(swallowed, key=lambda old: (old in named, taken[old]), default=len(self.sizes))
        if not swallowed:
            self.sizes = np.append(self.sizes, 0)
            self.kind_of_row[rows] = 0
        self.sizes[label] = len(rows)
        self.labels[rows] = label
        self.deleted[rows] = False
        self.made[label] = rows
        return label

    def _take(self, rows: np.ndarray) -> np.ndarray:
        taken = np.bincount(self.labels[rows], minlength=len(self.sizes))
        self.sizes -= taken
        return taken

    def _majorities(self, values: np.ndarray) -> list[tuple[int, int, int]]:
        """The label, value and count wherever most of an object's rows share a nonzero one of (N,) values."""
        rows = np.flatnonzero(values > 0)
        pairs, counts = np.unique(
            values[rows].astype(np.int64) * len(self.sizes) + self.labels[rows], return_counts=True
        )
        shared, labels = np.divmod(pairs, len(self.sizes))
        return np.c_[labels, shared, counts][(labels > 0) & (2 * counts > self.sizes[labels])].tolist()
