"""Options and steps that several subcommands have."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from ..errors import InputError
from ..options import DEFAULT_MODEL, Device, Only

if TYPE_CHECKING:
    from ..result import Result

ResultFolder = Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="RESULT")]
Flag = Annotated[bool, tyro.conf.FlagCreatePairsOff]
Objects = Annotated[tuple[str, ...], tyro.conf.arg(metavar="ID [ID ...]")]
# With None first, tyro need not load typeguard to check the default.
Direction = Annotated[None | tuple[str, ...], tyro.conf.arg(metavar="AXIS|X Y Z")]  # noqa: RUF036
_Corners = tuple[float, float, float, float, float, float]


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
class Modelling:
    """Which pretrained model helps."""

    model: str = DEFAULT_MODEL
    """An image-text model's folder or Hugging Face name."""
    device: Device = "auto"
    """Where the model runs."""


@dataclass(frozen=True)
class Choice:
    """Which objects."""

    objects: Objects = ()
    """Ids or names."""
    match: Annotated[str | None, tyro.conf.arg(metavar="WORDS")] = None
    """Also the objects that look like this, such as "chair". It needs the extra `models`."""
    model: Annotated[str | None, tyro.conf.arg(metavar="NAME|FOLDER")] = None
    """The image-text model of --match, in place of the default of `find`."""
    point: Annotated[tuple[float, float, float] | None, tyro.conf.arg(metavar="X Y Z")] = None
    """Also the object at this point of the scene."""
    box: Annotated[_Corners | None, tyro.conf.arg(metavar="X Y Z X Y Z")] = None
    """Also the objects that lie mostly between these two corners."""
    min_size: int | None = None
    """Only those with at least this many Gaussians. Alone, it chooses among all."""
    max_size: int | None = None
    """Only those with at most this many."""

    def __bool__(self) -> bool:
        return any(getattr(self, option.name) != option.default for option in fields(Choice))

    def named(self, result: Result) -> list[int | str]:
        """What --objects and --match stand for. A model is slow, so this comes before a folder is locked."""
        if self.match is None:
            if self.model is not None:
                raise InputError("--model is the model of --match, so it needs that")
            return list(self.objects)
        from ..models import matching_ids
        from .terminal import progress

        with progress() as show:
            found = matching_ids(result, self.match, model=self.model or DEFAULT_MODEL, on_stage=show)
        return [*self.objects, *found]

    def ids(self, result: Result, named: list[int | str]) -> list[int]:
        return result.find(
            named, point=self.point, box=self.box, min_size=self.min_size, max_size=self.max_size
        )


@dataclass(frozen=True)
class Selection(Choice):
    """What to include. The default is the whole scene."""

    only: Only | None = None
    """Keep one sort. `subject` is what the cameras went round; `objects` drops background and floaters."""
    invert: Flag = False
    """Everything but that selection."""
    exact: Flag = False
    """Keep the objects' haze: the faint, wide Gaussians that would smear far outside them."""
    fill: Flag = False
    """Close the holes that removed objects leave in floors, walls and table tops."""

    def options(self, result: Result) -> dict[str, Any]:
        """As the API's functions take them."""
        flags = {"only": self.only, "invert": self.invert, "exact": self.exact, "fill": self.fill}
        return flags | {"objects": self.ids(result, self.named(result))}


def direction(words: tuple[str, ...] | None) -> Any:
    """What `up_vector` takes: the name of an axis, or three numbers."""
    return words[0] if words and len(words) == 1 else words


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
