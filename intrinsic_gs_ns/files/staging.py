"""Adding files to a folder all at once, or not at all."""

import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError

_PREFIX = ".intrinsic-partial-"
_PLAN = "plan.json"


@contextmanager
def staged(folder: Path, *, replacing: Collection[str] = ()) -> Iterator[Path]:
    """Give an empty directory, whose files move into `folder` if the block ends well.

    The files named in `replacing`, relative to `folder`, go at the same moment. Nothing else is ever
    overwritten. After an error or an interrupt, `folder` is as it was.
    """
    created: list[Path] = []
    # Not mkdtemp, whose private permissions the files would inherit on Windows.
    work = folder / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
    try:
        created = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
        folder.mkdir(parents=True, exist_ok=True)
        (work / "new").mkdir(parents=True)
        yield work / "new"
        _swap(folder, work, replacing)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror or error}") from error
    finally:
        _undo(folder, work)
        for path in created:
            with suppress(OSError):  # only the empty ones go
                path.rmdir()


def recover(folder: Path) -> None:
    """Put back the earlier files, if a process was killed in the middle of swapping them."""
    for plan in folder.glob(f"{_PREFIX}*/{_PLAN}"):
        _undo(folder, plan.parent)


def refuse_overwriting(folder: Path, names: Collection[str]) -> None:
    for name in names:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} is in the way: move it, or choose another output path")


def files_in(folder: Path) -> list[str]:
    """Sorted relative names, with forward slashes."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def is_inside(name: str) -> bool:
    """Whether a name that was read from a file stays within its folder."""
    return not Path(name).anchor and ".." not in Path(name).parts


def _swap(folder: Path, work: Path, replacing: Collection[str]) -> None:
    names = files_in(work / "new")
    refuse_overwriting(folder, [name for name in names if name not in replacing])
    # The plan exists exactly while the folder may be a mixture.
    (work / "draft").write_text(json.dumps(names), encoding="utf-8")
    (work / "draft").rename(work / _PLAN)
    for name in replacing:
        _move(name, folder, work / "old")
    for name in names:
        _move(name, work / "new", folder)
    (work / _PLAN).unlink()


def _undo(folder: Path, work: Path) -> None:
    """Reverse an unfinished swap, in steps that are safe to repeat, and remove the working directory."""
    if os.path.lexists(work / _PLAN):
        for name in filter(is_inside, json.loads((work / _PLAN).read_bytes())):
            if not (work / "new" / name).exists():
                _move(name, folder, work / "new")
        for name in files_in(work / "old"):
            _move(name, work / "old", folder)
        (work / _PLAN).unlink()
    shutil.rmtree(work, ignore_errors=True)


def _move(name: str, source: Path, target: Path) -> None:
    if (source / name).exists():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
