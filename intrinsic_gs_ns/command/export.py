"""The `export` subcommand."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..options import Coordinates, Format, Up
from .shared import Flag, Opening, ResultFolder, Selection

if TYPE_CHECKING:
    from ..result import Result


@dataclass(frozen=True)
class Export:
    """Write chosen objects, or everything but them, as splats, meshes or a MuJoCo scene."""

    result: ResultFolder
    """A result folder."""
    output: Path | None = None
    """A .ply, .compressed.ply, .sog, .spz, .splat or .glb file, or a folder. Nothing is overwritten. The
    default is a new name in RESULT/exports."""
    separate: Flag = False
    """Write a file for each object. Upright ones stand on their origins, and come with placements.json."""
    labelled: Flag = False
    """Add each row's label to the PLY, as the property object_id."""
    format: Format | None = None
    """What a folder holds, ply by default. mesh writes watertight GLB meshes, mjcf a MuJoCo scene, and
    nerfstudio a new run for ns-viewer and ns-render."""
    time: float | None = None
    """The moment of a 4D scene, from 0 to 1. The default is the middle."""
    frames: int | None = None
    """Write a 4D scene at this many evenly spaced times."""
    coordinates: Coordinates = "scene"
    """As the input is, upright on its base, or in the dataset's original frame."""
    up: Up | None = None
    """The axis that points up in upright coordinates. The default, minus-y, suits most splat viewers."""
    scale: float | None = None
    """How many metres one unit of the scene is. The files are then in metres."""
    sh_degree: int | None = None
    """Cut or pad the spherical harmonics to this degree, from 0 to 3."""
    selection: Selection = field(default_factory=Selection)
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        self.write(self.opening.open(self.result))

    def write(self, result: Result) -> None:
        from ..export import export_objects
        from .terminal import progress, show_written

        selection = self.selection.options(result)
        with progress("export", compiles=self.selection.fill or self.format not in (None, "ply")):
            written = export_objects(
                result,
                self.output or self._default_output(result, selection["objects"]),
                **selection,
                separate=self.separate,
                labelled=self.labelled,
                time=self.time,
                frames=self.frames,
                coordinates=self.coordinates,
                up=self.up,
                scale=self.scale,
                sh_degree=self.sh_degree,
                format=self.format,
            )
        show_written(written)

    def _default_output(self, result: Result, ids: list[int]) -> Path:
        from ..export.names import safe_name, timed_stem, unused

        chosen = self.selection
        named = [*chosen.objects, *filter(None, [chosen.match])]
        words = [chosen.only or "", *(named or map(str, ids))]
        words.insert(0, "without" if chosen.invert else "only" if any(words) else "scene")
        stem = safe_name(" ".join(words))
        stem = stem if self.frames else timed_stem(stem, result.scene, self.time)
        is_folder = self.separate or self.frames or self.format in ("nerfstudio", "mesh", "mjcf")
        return unused(self.result / "exports" / (stem if is_folder else f"{stem}.{self.format or 'ply'}"))
