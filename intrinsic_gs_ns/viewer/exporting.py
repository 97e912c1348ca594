"""The panel's exports, which hold what the user saw."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import viser

from ..editing import Session
from ..errors import InputError
from ..export import export_objects
from ..export.names import safe_name, timed_stem, unused
from ..options import Format
from ..result import Result
from .compat import send_download

SCOPES = SELECTION, COMPLEMENT, SHOWN, EVERYTHING = (
    "Selection",
    "All but the selection",
    "All shown",
    "Everything, hidden too",
)
FORMATS = tuple(format for format in get_args(Format) if format != "nerfstudio")
_SOLID_ENDINGS = {"mesh": "-mesh.glb", "mjcf": "-mjcf"}
"""These formats hold no splats to fill a hole with. A MuJoCo scene is a folder."""
FOLDER = "exports"


@dataclass(frozen=True, eq=False)
class Export:
    """Fixed when the user asks for it, so that they can work on while it is written."""

    result: Result
    kept: np.ndarray
    """(N,) bool."""
    lifts: bool
    """The rows are objects, which go without their haze. Otherwise they are the rest of a scene."""
    name: str
    format: Format
    time: float | None
    exact: bool
    fill: bool

    @staticmethod
    def of(
        session: Session, scope: str, format: Format, *, time: float | None, exact: bool, fill: bool
    ) -> Export:
        selected, shown = session.selected, session.shown
        if scope in (SELECTION, COMPLEMENT) and not selected.any():
            raise InputError(
                "The selection is hidden." if session.selection.size else "Click an object first."
            )
        kept = {SELECTION: selected, COMPLEMENT: shown & ~selected, SHOWN: shown}.get(scope, session.present)
        if not kept.any():
            raise InputError("Nothing is left to export.")
        counts = session.count_by_label(kept)
        has_background = any(counts[e.id] for e in session.result.objects if e.kind == "background")
        hides_some = not np.array_equal(kept, session.present)
        lifts = scope == SELECTION or (scope == SHOWN and hides_some and not (has_background or fill))
        stem = timed_stem(_stem(session, scope), session.result.scene, time)
        name = stem + _SOLID_ENDINGS.get(format, f".{format}")
        leaves_holes = not lifts and (hides_some or bool(session.result.edited.deleted.any()))
        fill = fill and leaves_holes and format not in _SOLID_ENDINGS
        return Export(session.result, kept, lifts, name, format, time, exact, fill)

    def save(self) -> str:
        """Write a new file in the result's `exports` folder, and say where."""
        path = unused((self.result.folder or Path.cwd()) / FOLDER / self.name)
        return f"Saved {path}{self._write(path)}"

    def download(self, client: viser.ClientHandle) -> str:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, self.name)
            contents = self._write(path)
            if path.is_dir():
                path = Path(shutil.make_archive(str(path), "zip", path))
            send_download(client, path.name, path.read_bytes())
        return f"Sent {path.name} to the browser's downloads{contents}"

    def _write(self, path: Path) -> str:
        """Returns the end of a sentence, on what was written."""
        present = self.result.scene.gaussians.usable & ~self.result.edited.deleted
        chosen = self.kept if self.lifts else present & ~self.kept
        result, ids = self.result.isolate(chosen) if chosen.any() else (self.result, [])
        export_objects(
            result,
            path,
            ids,
            invert=bool(ids) and not self.lifts,
            time=self.time,
            format=self.format,
            exact=self.exact,
            fill=self.fill,
        )
        haze = np.count_nonzero(result.haze(ids) & self.kept) if self.lifts and not self.exact else 0
        if self.format in _SOLID_ENDINGS:
            return "."
        return (
            f": {np.count_nonzero(self.kept) - haze:,} Gaussians"
            + (f", without {haze:,} of haze" if haze else "")
            + (", with the holes filled." if self.fill else ".")
        )


def _stem(session: Session, scope: str) -> str:
    if scope not in (SELECTION, COMPLEMENT):
        return "all-shown" if scope == SHOWN else "everything"
    name = "selection"
    if len(entries := session.selected_objects) == 1 and (own := safe_name(entries[0].name)):
        name = own if np.count_nonzero(session.selected) == entries[0].size else f"part-of-{own}"
    # The prefix also keeps a name such as "con" from meaning a device on Windows.
    return f"{'only' if scope == SELECTION else 'without'}-{name}"
