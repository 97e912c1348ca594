"""The `render` subcommand."""

from dataclasses import dataclass, field
from pathlib import Path

from ..options import DEFAULT_OUTPUTS, Device, Output, Split
from .shared import Opening, ResultFolder, Selection


@dataclass(frozen=True)
class Render:
    """Draw colour, ID maps, depth and COCO masks, with the poses of their views."""

    result: ResultFolder
    """A result folder."""
    output_dir: Path | None = None
    """The default is a new name in RESULT/renders. Nothing is overwritten."""
    outputs: tuple[Output, ...] = DEFAULT_OUTPUTS
    """ID maps are 16-bit PNGs, `numbered` shows ids to people, depth is .npy, and coco one JSON file."""
    split: Split | None = None
    """The default is the test views, or all where there are none, or else eight virtual ones."""
    views: int | None = None
    """This many virtual views, chosen to show the objects."""
    orbit: int | None = None
    """This many views in a circle round the selection."""
    time: float | None = None
    """One moment of a 4D scene, from 0 to 1. The default is each camera's own."""
    size: int | None = None
    """The images' longest side. The default is each camera's own."""
    device: Device = "auto"
    """Where to render and deform."""
    selection: Selection = field(default_factory=Selection)
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        from ..export import render_views
        from ..export.names import unused
        from .terminal import progress, show_written

        result = self.opening.open(self.result)
        selection = self.selection.options(result)
        with progress("render"):
            written = render_views(
                result,
                self.output_dir or unused(self.result / "renders" / (self.split or "views")),
                **selection,
                outputs=self.outputs,
                split=self.split,
                views=self.views,
                orbit=self.orbit,
                time=self.time,
                size=self.size,
                device=self.device,
            )
        show_written(written)
