"""Choosing a subcommand, and turning failures into one line."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import field, make_dataclass
from difflib import get_close_matches
from functools import partial
from inspect import getdoc
from typing import Annotated, Any

import tyro

from ..errors import InputError
from ..methods.registry import resolve_preset
from .evaluate import Evaluate
from .export import Export
from .render import Render
from .segment import Demo, Segment
from .text import PROGRAM, printable
from .view import View

_SUBCOMMANDS: dict[str, Any] = {
    "demo": Demo,
    "view": View,
    "export": Export,
    "render": Render,
    "evaluate": Evaluate,
}
_STYLE = (tyro.conf.DisallowNone, tyro.conf.OmitArgPrefixes)
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    _stop_cleanly()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    try:
        parse(list(sys.argv[1:] if arguments is None else arguments) or ["--help"])()
    except BrokenPipeError:  # the reader of the output has left, as `head` does
        return 1
    except (InputError, OSError) as error:
        return _fail(f"error: {error}", 1)
    except MemoryError:
        return _fail("error: there is not enough memory for this scene", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    return 0


def parse(arguments: list[str]) -> Callable[[], None]:
    """The job that a command line asks for."""
    if arguments == ["--version"]:
        return _show_version
    _refuse_slips(arguments)
    command: Any = Segment
    program = PROGRAM
    if arguments[0] in _SUBCOMMANDS:
        command, program, arguments = _SUBCOMMANDS[arguments[0]], f"{PROGRAM} {arguments[0]}", arguments[1:]
    if command not in (Segment, Demo):
        return tyro.cli(command, prog=program, args=arguments, config=_STYLE).run
    # Only the chosen preset's settings become flags, so those of another are refused, not ignored.
    settings_type = type(resolve_preset(_preset_name(arguments))[1])
    # tyro would report a setting out of range in its own box, so the settings check themselves after it.
    unchecked = type(settings_type.__name__, (settings_type,), {"__post_init__": lambda _: None})
    settings = (
        "settings",
        Annotated[unchecked, tyro.conf.arg(help=getdoc(settings_type))],
        field(default_factory=unchecked),
    )
    options = make_dataclass(command.__name__, [settings], bases=(command,), frozen=True)
    parsed: Any = tyro.cli(options, prog=program, description=getdoc(command), args=arguments, config=_STYLE)
    return partial(parsed.run, settings_type(**vars(parsed.settings)))


def _stop_cleanly() -> None:
    """Treat `kill` and a closed terminal as Ctrl-C, so that no partial files stay. `nohup` still holds."""
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _show_version() -> None:
    from importlib.metadata import version

    sys.stdout.write(f"{PROGRAM} {version('intrinsic-gs-ns')}\n")


def _refuse_slips(arguments: list[str]) -> None:
    """The parser would take a misspelt subcommand for a path, and keep only the last of a repeated option."""
    first = arguments[0]
    is_like_a_subcommand = first.isalpha() and get_close_matches(first, [*_SUBCOMMANDS, "segment", "help"])
    if is_like_a_subcommand and first not in _SUBCOMMANDS and not os.path.lexists(first):
        raise InputError(f"{first} is neither a scene's path nor one of {', '.join(_SUBCOMMANDS)}")
    options = [word.partition("=")[0] for word in arguments if word.startswith("--")]
    if repeated := [option for option in options if options.count(option) > 1]:
        raise InputError(f"{repeated[0]} is given twice: give it once, with all of its values")


def _preset_name(arguments: list[str]) -> str:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--preset", nargs="?")
    return parser.parse_known_args(arguments)[0].preset or "default"


def _fail(message: str, status: int) -> int:
    sys.stderr.write(f"{PROGRAM}: {printable(message)}\n")
    return status
