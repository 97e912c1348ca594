"""The `export` subcommand."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..options import Coordinates, Format, Up
from .shared import Flag, Opening, ResultFolder, Selection


@dataclass(frozen=True)
class Export:
    """Write chosen objects, or everything but them, with the result's edits. Nothing is overwritten."""

    result: ResultFolder
    """A result folder."""
    output: Path | None = None
    """A .ply, .spz or .splat file, or a folder. The default is a new name in RESULT/exports."""
    separate: Flag = False
    """Write a file for each object."""
    labelled: Flag = False
    """Add each row's label to the PLY, as the property object_id."""
    format: Format | None = None
    """What a folder holds, ply by default. nerfstudio writes a new run for ns-viewer and ns-render."""
    time: float | None = None
    """The moment of a 4D scene, from 0 to 1. The default is the middle."""
    frames: int | None = None
    """Write a 4D scene at this many evenly spaced times."""
    coordinates: Coordinates = "scene"
    """As the input is, upright and centred, or in the dataset's original frame."""
    up: Up | None = None
    """The axis that points up in upright coordinates. The default, minus-y, suits most splat viewers."""
    sh_degree: int | None = None
    """Cut or pad the spherical harmonics to this degree, from 0 to 3."""
    selection: Selection = field(default_factory=Selection)
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        from ..export import export_objects
        from .terminal import progress, show_written

        result = self.opening.open(self.result)
        with progress("export"):
            written = export_objects(
                result,
                self.output or self._default_output(),
                **asdict(self.selection),
                separate=self.separate,
                labelled=self.labelled,
                time=self.time,
                frames=self.frames,
                coordinates=self.coordinates,
                up=self.up,
                sh_degree=self.sh_degree,
                format=self.format,
            )
        show_written(written)

    def _default_output(self) -> Path:
        from ..export.names import safe_name, unused

        chosen = self.selection
        words = [chosen.only or "", *chosen.objects]
        words.insert(0, "without" if chosen.invert else "only" if any(words) else "scene")
        is_folder = self.separate or self.frames is not None or self.format == "nerfstudio"
        suffix = "" if is_folder else f".{self.format or 'ply'}"
        return unused(self.result / "exports" / f"{safe_name(' '.join(words))}{suffix}")
