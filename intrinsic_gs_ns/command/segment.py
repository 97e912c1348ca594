"""Segmenting a scene, or the demo."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from ..errors import InputError
from ..methods.default.settings import DefaultSettings
from ..methods.paper.settings import PaperSettings
from ..methods.registry import PRESETS, Settings
from ..options import Device, Only
from .export import Export
from .shared import Direction, Flag, Selection, check_address, direction, serve


class _Unchecked:
    def __post_init__(self) -> None:
        """tyro would report a setting out of range in its own box, so settings are checked after it."""


class _DefaultFlags(_Unchecked, DefaultSettings):
    __doc__ = DefaultSettings.__doc__


class _PaperFlags(_Unchecked, PaperSettings):
    __doc__ = PaperSettings.__doc__


SETTINGS_FLAGS = {"default": _DefaultFlags, "paper": _PaperFlags}


@dataclass(frozen=True, kw_only=True)
class _Options:
    output_dir: Path | None = None
    """The result folder. The default is NAME-objects in the current folder."""
    viewer: Flag = False
    """Then open the result in the viewer."""
    only: Only | None = None
    """Then export one sort, such as the subject that the cameras went round."""
    output: Path | None = None
    """The splat file for --only. With it, a result folder is written only if --output-dir names one."""
    up: Direction = None
    """The scene's up: x, y, z, minus-x, minus-y, minus-z, or a vector. The default is an estimate."""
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

    def _segment(self, path: Path, flags: Settings, **reading: Any) -> None:
        start = time.perf_counter()
        settings = PRESETS[self.preset](**vars(flags))
        self._check()
        from ..api import segment
        from ..threads import load_numba_without_blas
        from .compiling import compiling_ahead
        from .summary import show_summary
        from .terminal import progress, warn

        # Someone who names one file to write is not left with a folder too.
        is_kept = self.output is None or self.viewer
        folder = self.output_dir or (_default_folder(path) if is_kept else None)
        with progress() as show, compiling_ahead():
            load_numba_without_blas()
            result = segment(
                path,
                **reading,
                preset=settings,
                up=direction(self.up),
                granularity=self.granularity,
                seed=self.seed,
                device=self.device,
                output_dir=folder,
                on_stage=show,
            )
        warn(result.origin.notes)
        if folder:
            show_summary(result, folder, time.perf_counter() - start, with_hints=not self.viewer)
        if self.only:
            Export(folder or Path(), self.output, selection=Selection(only=self.only)).write(result)
        if self.viewer:
            serve(result, self.host, self.port)

    def _check(self) -> None:
        """Refuse now what would be refused after the work."""
        if not self.viewer and (self.port is not None or self.host is not None):
            raise InputError("--port and --host are the viewer's, so they need --viewer")
        check_address(self.host, self.port)
        if self.output is None:
            return
        if self.only is None:
            raise InputError(
                "--output is the file for --only, so it needs that; a result goes to --output-dir"
            )
        from ..export.writing import choose_format
        from ..files.paths import absolute
        from ..files.staging import refuse_overwriting, staged
        from ..formats import format_of

        output = absolute(self.output)
        choose_format(output, None)
        if format_of(output) is None:
            raise InputError(f"--output must name a splat file, such as {self.only}.ply")
        refuse_overwriting(output.parent, [output.name])
        with staged(output.parent):
            pass


@dataclass(frozen=True)
class _Input:
    path: Annotated[tyro.conf.Positional[Path | None], tyro.conf.arg(metavar="PATH")] = None
    """A splat file, a trainer's checkpoint or output folder, or a folder of frames."""
    load_config: Path | None = None
    """The config.yml of a nerfstudio run, in place of PATH."""
    data: Path | None = None
    """The dataset, for cameras and photographs. It is optional."""
    lod: int | None = None
    """The level of a streamed SOG. The default is 0, the finest."""
    without_motion: Flag = False
    """Read a 4D model's stored Gaussians as a still scene, when its motion is missing or cannot be read."""


@dataclass(frozen=True, kw_only=True)
class Segment[Flags: Settings](_Options, _Input):
    """Split a scene into objects, and write a result folder. This is the default subcommand."""

    settings: Flags

    def run(self) -> None:
        path = self.path or self.load_config
        if path is None or (self.path and self.load_config):
            raise InputError("name one scene, as PATH or with --load-config; `demo` runs a built-in one")
        self._segment(path, self.settings, data=self.data, lod=self.lod, without_motion=self.without_motion)


@dataclass(frozen=True, kw_only=True)
class Demo[Flags: Settings](_Options):
    """Segment the built-in 4D scene of toys on a table."""

    settings: Flags

    def run(self) -> None:
        from ..readers import DEMO

        self._segment(DEMO, self.settings)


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
