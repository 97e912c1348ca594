"""Progress, tables and paths."""

import os
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..errors import printable
from ..options import PROGRAM


def say(*lines: object) -> None:
    for line in lines:
        _console().print(printable(line), soft_wrap=True)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        _console(stderr=True).print(f"Note: {printable(note)}", style="yellow", soft_wrap=True)


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, right: Sequence[str] = ()
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in headings:
        table.add_column(heading, justify="right" if heading in right else "left")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    _console().print(table)


def show_written(paths: Sequence[Path]) -> None:
    say(
        f"Wrote {paths[0]}"
        if len(paths) == 1
        else f"Wrote {len(paths):,} files in {os.path.commonpath(paths)}"
    )


def command_line(*arguments: object) -> str:
    """A command that can be pasted into this system's shell."""
    words = [PROGRAM, *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


@contextmanager
def progress(first_stage: str | None = None, *, compiles: bool = True) -> Iterator[Callable[[str], None]]:
    """Give a function that shows a stage's name: beside a spinner in a terminal, and as a line in a log.

    `compiles` is false for work that runs no kernel, which then need not wait for numba to load.
    """
    console = _console(stderr=True)
    with _compile_notice(console) if compiles else nullcontext(), console.status("") as status:

        def show(stage: str) -> None:
            if console.is_terminal:
                status.update(stage)
            else:
                console.print(f"{stage} ...")

        if first_stage:
            show(first_stage)
        yield show


def _compile_notice(console: Console) -> AbstractContextManager[object]:
    from .compiling import on_first_compilation

    return on_first_compilation(
        lambda: console.print("Compiling kernels for this machine. They are kept for later runs.")
    )


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
