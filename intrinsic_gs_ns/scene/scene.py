"""A trained scene: Gaussians, how they move, and the views that they were fitted to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from .camera import Camera
from .gaussians import Gaussians
from .rules import GSPLAT_RULES, RasterRules

MIDDLE_TIME = 0.5


class Motion(Protocol):
    """How a 4D scene changes. Rows keep their identity over time."""

    def pose(self, canonical: Gaussians, rows: np.ndarray, time: float, device: str) -> Gaussians:
        """Pose some Gaussians at a time in [0, 1], at a cost in proportion to their number.

        `canonical` holds only those Gaussians, and `rows` gives their row numbers in the scene. Where a
        format adds an offset to the unit quaternion, return that sum unnormalised; otherwise return unit
        quaternions. `device` is "cpu" or "cuda".
        """
        ...


@dataclass(frozen=True)
class Source:
    """Where a scene came from, so that a result can find it again."""

    path: Path
    """Absolute. `read_scene(path, data=data, **options)` gives the same scene."""
    format: str
    files: tuple[Path, ...]
    """The files that hold the Gaussians and their motion, which the fingerprint covers."""
    data: Path | None = None
    """The dataset that the user named."""
    options: dict[str, int | bool] = field(default_factory=dict)
    """The other options of `read_scene` that were given."""


@dataclass(frozen=True, eq=False)
class Scene:
    gaussians: Gaussians
    """Every input row, in input order. In a 4D scene they are canonical, and may match no moment."""
    cameras: tuple[Camera, ...] = ()
    motion: Motion | None = None
    rules: RasterRules = GSPLAT_RULES
    background: tuple[float, float, float] = (0.0, 0.0, 0.0)
    records: np.ndarray | None = None
    """(N,) structured: a source PLY's own rows, so that exports keep its types and extra properties."""
    dataset_to_scene: np.ndarray | None = None
    """(4, 4) similarity, where the trainer moved the dataset's frame."""
    source: Source | None = None
    notes: tuple[str, ...] = ()
    """One-line remarks from the reader, such as a dataset that was not found."""
    up: np.ndarray | None = None
    """(3,) unit vector that the user gave. It is certain, and no estimate overrides it."""
    up_hint: np.ndarray | None = None
    """(3,) unit vector that the file states, or that its format or trainer implies. It is only a prior."""
    comments: tuple[str, ...] = ()
    """The source's header comments, such as a survey offset. Exports keep those that are still true."""
    _kept_poses: dict[float, Gaussians] = field(default_factory=dict, init=False, repr=False)

    def at(
        self, time: float | None = None, rows: np.ndarray | None = None, *, device: str = "cpu"
    ) -> Gaussians:
        """The Gaussians, or some rows of them, at a time in [0, 1]. The default is the middle."""
        if self.motion is None:
            return self.gaussians if rows is None else self.gaussians.take(rows)
        time = MIDDLE_TIME if time is None else time
        if rows is not None:
            return self.motion.pose(self.gaussians.take(rows), rows, time, device)
        if time in self._kept_poses:
            return self._kept_poses[time]
        posed = self.motion.pose(self.gaussians, np.arange(len(self.gaussians)), time, device)
        if time == MIDDLE_TIME:  # segmenting, describing and exporting all need this one
            self._kept_poses[time] = posed
        return posed

    def views(self, split: str) -> tuple[Camera, ...]:
        """The cameras of "train", "test" or "all"."""
        return tuple(camera for camera in self.cameras if split == "all" or split in camera.splits)
