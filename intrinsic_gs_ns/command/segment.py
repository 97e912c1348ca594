"""Segmenting a scene, or the demo."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Generic, Literal, TypeVar

import tyro

from ..errors import InputError
from ..methods.default.settings import DefaultSettings
from ..methods.paper.settings import PaperSettings
from ..methods.registry import PRESETS, Settings
from ..options import Device
from .shared import Flag, check_address, serve


class _Unchecked:
    def __post_init__(self) -> None:
        """tyro would report a setting out of range in its own box, so settings are checked after it."""


class _DefaultFlags(_Unchecked, DefaultSettings):
    __doc__ = DefaultSettings.__doc__


class _PaperFlags(_Unchecked, PaperSettings):
    __doc__ = PaperSettings.__doc__


SETTINGS_FLAGS = {"default": _DefaultFlags, "paper": _PaperFlags}
Flags = TypeVar("Flags", bound=Settings)


@dataclass(frozen=True, kw_only=True)
class _Options:
    output_dir: Path | None = None
    """The result folder. The default is NAME-objects in the current folder."""
    viewer: Flag = False
    """Then open the result in the viewer."""
    preset: Literal["default", "paper"] = "default"
    """The method. Its settings are listed below; see the paper's with `--preset paper --help`."""
    granularity: float = 0.0
    """From -4 (finest parts) through 0 (objects) to 4 (coarsest groups). It can be changed afterwards."""
    device: Device = "auto"
    """Where to render and deform."""
    seed: int = 0
    """The same seed gives the same labels."""
    port: int | None = None
    """The viewer's port."""
    host: str | None = None
    """The viewer's address. The default, 127.0.0.1, lets only this machine in."""

    def _segment(self, path: Path, data: Path | None, flags: Settings) -> None:
        start = time.perf_counter()
        settings = PRESETS[self.preset](**vars(flags))
        if not self.viewer and (self.port is not None or self.host is not None):
            raise InputError("--port and --host are the viewer's, so they need --viewer")
        check_address(self.host, self.port)
        from ..api import segment
        from .summary import show_summary
        from .terminal import progress

        folder = self.output_dir or _default_folder(path)
        with progress() as show:
            result = segment(
                path,
                data=data,
                preset=settings,
                granularity=self.granularity,
                seed=self.seed,
                device=self.device,
                output_dir=folder,
                on_stage=show,
            )
        show_summary(result, folder, time.perf_counter() - start, with_hints=not self.viewer)
        if self.viewer:
            serve(result, self.host, self.port)


@dataclass(frozen=True)
class _Input:
    path: Annotated[tyro.conf.Positional[Path | None], tyro.conf.arg(metavar="PATH")] = None
    """A splat file, a trainer's checkpoint or output folder, or a folder of frames."""
    load_config: Path | None = None
    """The config.yml of a nerfstudio run, in place of PATH."""
    data: Path | None = None
    """The dataset, for cameras and photographs. It is optional."""


@dataclass(frozen=True, kw_only=True)
class Segment(_Options, _Input, Generic[Flags]):
    """Split a scene into objects, and write a result folder. This is the default subcommand."""

    settings: Flags

    def run(self) -> None:
        path = self.path or self.load_config
        if path is None or (self.path and self.load_config):
            raise InputError("name one scene, as PATH or with --load-config; `demo` runs a built-in one")
        self._segment(path, self.data, self.settings)


@dataclass(frozen=True, kw_only=True)
class Demo(_Options, Generic[Flags]):
    """Segment the built-in 4D scene of toys on a table."""

    settings: Flags

    def run(self) -> None:
        from ..readers import DEMO

        self._segment(DEMO, None, self.settings)


def _default_folder(path: Path) -> Path:
    """NAME-objects, with a number if that holds the result of another scene."""
    from ..export.names import numbered
    from ..files.paths import absolute
    from ..result.layout import SUMMARY, read_summary, recorded_places

    def is_free(folder: Path) -> bool:
        if not (folder / SUMMARY).exists():
            return True
        # The result may have moved with its scene, and a folder stands for the one scene in it.
        places = recorded_places(folder, read_summary(folder)["source"], "path")
        place = next(filter(Path.exists, places), None)
        return place is not None and place.resolve().is_relative_to(path)

    path = Path(os.path.realpath(absolute(path)))  # `resolve` raises on a loop of links
    # A nerfstudio run lies in NAME/METHOD/TIME.
    name = path.parts[-4] if path.name == "config.yml" and len(path.parts) > 4 else path.name
    stem = re.sub(r"\W+", "-", name.partition(".")[0]).strip("-") or "scene"
    return next(filter(is_free, numbered(Path(f"{stem}-objects"))))
