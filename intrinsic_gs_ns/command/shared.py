"""Options and steps that several subcommands have."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from ..errors import InputError
from ..options import Only

if TYPE_CHECKING:
    from ..result import Result

ResultFolder = Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="RESULT")]
Flag = Annotated[bool, tyro.conf.FlagCreatePairsOff]
Objects = Annotated[tuple[str, ...], tyro.conf.arg(metavar="ID [ID ...]")]


@dataclass(frozen=True)
class Opening:
    """How to open the result."""

    granularity: float | None = None
    """From -4 (finest parts) through 0 (objects) to 4 (coarsest groups). The default is the result's own."""
    source: Path | None = None
    """Where the scene is now, if it has moved."""
    data: Path | None = None
    """Where its dataset is now."""

    def open(self, folder: Path) -> Result:
        from ..result import load_result
        from .terminal import warn

        result = load_result(folder, source=self.source, data=self.data)
        warn(result.scene.notes)
        return result if self.granularity is None else result.at(self.granularity)


@dataclass(frozen=True)
class Selection:
    """What to include. The default is the whole scene."""

    objects: Objects = ()
    """Ids or names."""
    only: Only | None = None
    """Keep one sort. `objects` drops the background and floaters."""
    invert: Flag = False
    """Everything but that selection."""


def serve(result: Result, host: str | None, port: int | None, *, nerfstudio: bool = False) -> None:
    if nerfstudio:
        from ..nerfstudio_plugin.viewer import serve as run
    else:
        from ..viewer import serve as run
    address: dict[str, Any] = {"host": host, "port": port}
    run(result, **{key: value for key, value in address.items() if value is not None})


def check_address(host: str | None, port: int | None) -> None:
    if port is not None and not 1 <= port <= 65535:
        raise InputError(f"--port must be from 1 to 65535, not {port}")
    if host is not None and not host.strip():
        raise InputError("--host is empty")
