"""From a command line to a job. A subcommand is a dataclass of its options, with a method `run`."""

import argparse
import os
import sys
from difflib import get_close_matches
from typing import Any, Protocol

import tyro

from ..errors import InputError
from ..methods.registry import resolve_preset
from ..options import PROGRAM
from .edit import Edit
from .evaluate import Evaluate
from .export import Export
from .find import Find
from .name import Name
from .render import Render
from .segment import SETTINGS_FLAGS, Demo, Segment
from .view import View

SUBCOMMANDS: dict[str, Any] = {
    "segment": Segment,
    "demo": Demo,
    "view": View,
    "edit": Edit,
    "find": Find,
    "name": Name,
    "export": Export,
    "render": Render,
    "evaluate": Evaluate,
}
_DESCRIPTION = f"""Split a trained 3D or 4D Gaussian splat into objects, with no masks and no training.

`segment` is the default, so `{PROGRAM} scene.ply --output-dir result --viewer` is enough, and so is
`{PROGRAM} --load-config config.yml` for a nerfstudio run. Each subcommand has its own --help.
--version prints the release."""
_STYLE = (tyro.conf.DisallowNone, tyro.conf.OmitArgPrefixes)


class Job(Protocol):
    def run(self) -> None: ...


class _Version:
    def run(self) -> None:
        from importlib.metadata import version

        sys.stdout.write(f"{PROGRAM} {version('intrinsic-gs-ns')}\n")


def parse(arguments: list[str]) -> Job:
    if arguments == ["--version"]:
        return _Version()
    arguments = arguments or ["--help"]
    _refuse_slips(arguments)
    if arguments[0] not in (*SUBCOMMANDS, "-h", "--help"):
        arguments = ["segment", *arguments]
    # Only the chosen preset's settings become flags, so those of another are refused, not ignored.
    flags = SETTINGS_FLAGS[_preset_name(arguments)]
    subcommands = SUBCOMMANDS | {"segment": Segment[flags], "demo": Demo[flags]}  # type: ignore[valid-type]
    if (name := arguments[0]) in subcommands:  # reading the others' help takes a tenth of a quick job's time
        return tyro.cli(subcommands[name], prog=f"{PROGRAM} {name}", args=arguments[1:], config=_STYLE)
    return tyro.extras.subcommand_cli_from_dict(
        subcommands, prog=PROGRAM, description=_DESCRIPTION, args=arguments, config=_STYLE
    )


def _preset_name(arguments: list[str]) -> str:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--preset", nargs="?")
    return resolve_preset(parser.parse_known_args(arguments)[0].preset or "default")[0]


def _refuse_slips(arguments: list[str]) -> None:
    """The parser would take a misspelt subcommand for a path, and keep only the last of a repeated option."""
    first = arguments[0]
    is_like_a_subcommand = first.isalpha() and get_close_matches(first, [*SUBCOMMANDS, "help"])
    if is_like_a_subcommand and first not in SUBCOMMANDS and not os.path.lexists(first):
        raise InputError(f"{first} is neither a scene's path nor one of {', '.join(SUBCOMMANDS)}")
    options = [word.partition("=")[0] for word in arguments if word.startswith("--")]
    if repeated := [option for option in options if options.count(option) > 1]:
        raise InputError(f"{repeated[0]} is given twice: give it once, with all of its values")
