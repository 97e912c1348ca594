"""Changing a folder's files all at once or not at all, while other processes read and write it."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock

from ..errors import InputError

Locate = Callable[[str], Path]
"""From a file's name in a folder to where its contents lie."""

_PREFIX = ".intrinsic-partial-"
_PLAN = "plan.json"
_POLL_SECONDS = 0.005


@contextmanager
def staged(
    folder: Path, *, replacing: AbstractContextManager[Collection[str]] | None = None
) -> Iterator[Path]:
    """Give an empty directory, whose files move into `folder` if the block ends well.

    `replacing` is held while they move. It names the files, relative to `folder`, that go at the same moment.
    Nothing else is ever overwritten. After an error or an interrupt, `folder` is as it was.
    """
    created = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with _workplace(folder) as work:
                (work / "new").mkdir()
                yield work / "new"
                with replacing or nullcontext(()) as replaced:
                    _swap(folder, work, replaced)
    finally:
        for path in created:
            with suppress(OSError):  # only the empty ones go
                path.rmdir()


def replace_file(path: Path, contents: bytes) -> None:
    """Write one file, which readers find whole at every moment, even after a power cut."""
    with writing(path), _workplace(path.parent) as work:
        with (work / "draft").open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        (work / "draft").replace(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn what the disk refuses into one line."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def locked(lock: Path) -> Iterator[None]:
    """Wait for a lock file. The system frees it if its holder is killed."""
    with writing(lock.parent):
        held = FileLock(lock).acquire(poll_interval=_POLL_SECONDS)
    with held:
        yield


def recover(folder: Path) -> None:
    """Put back the earlier files, if a process was killed in the middle of swapping them."""
    for plan in _plans(folder):
        with writing(folder), locked(_lock_of(plan.parent)):
            _undo(folder, plan.parent)


def read_whole[Value](folder: Path, lock: Path | None, read: Callable[[Locate], Value]) -> Value:
    """Call `read` on one whole state of a folder whose writers swap files while they hold `lock`.

    A reader that may not write cannot take the lock. It looks past an unfinished swap, and reads again if the
    folder changed meanwhile.
    """
    with ExitStack() as stack:
        with suppress(InputError):
            if lock:
                stack.enter_context(locked(lock))
                recover(folder)
        while True:
            before = _stamp(folder)
            try:
                value = read(lambda name: _locate(folder, name))
            except InputError:
                if _stamp(folder) == before:
                    raise
            else:
                if _stamp(folder) == before:
                    return value


def refuse_overwriting(folder: Path, names: Collection[str]) -> None:
    for name in names:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} is in the way: move it, or choose another output path")


def files_in(folder: Path) -> list[str]:
    """Sorted relative names, with forward slashes."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def is_inside(name: str) -> bool:
    """Whether a name that was read from a file stays within its folder."""
    path = Path(name)
    return not path.anchor and ".." not in path.parts


@contextmanager
def _workplace(folder: Path) -> Iterator[Path]:
    """A hidden directory with a lock beside it. One whose lock is free was left by a killed process."""
    for left in {path.with_suffix("") for path in folder.glob(f"{_PREFIX}*")}:
        with suppress(OSError):  # which a lock that is taken raises too
            with FileLock(_lock_of(left), timeout=0):
                if not (left / _PLAN).exists():
                    shutil.rmtree(left, ignore_errors=True)
            _lock_of(left).unlink()
    # Not mkdtemp, whose private permissions the files would inherit on Windows.
    work = folder / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
    try:
        with FileLock(_lock_of(work)):
            work.mkdir()
            try:
                yield work
            finally:
                if not (work / _PLAN).exists():  # otherwise it holds earlier files that could not go back
                    shutil.rmtree(work, ignore_errors=True)
    finally:
        with suppress(OSError):
            _lock_of(work).unlink()


def _lock_of(work: Path) -> Path:
    return work.with_suffix(".lock")


def _plans(folder: Path) -> list[Path]:
    """A plan exists exactly while the folder may be a mixture."""
    with suppress(OSError):
        plans = [folder / name / _PLAN for name in os.listdir(folder) if name.startswith(_PREFIX)]  # noqa: PTH208
        return sorted(filter(os.path.exists, plans))
    return []


def _swap(folder: Path, work: Path, replacing: Collection[str]) -> None:
    names = files_in(work / "new")
    refuse_overwriting(folder, sorted(set(names) - set(replacing)))
    (work / "draft").write_text(json.dumps(names), encoding="utf-8")
    try:
        (work / "draft").rename(work / _PLAN)
        for name in replacing:
            _move(name, folder, work / "old")
        for name in names:
            _move(name, work / "new", folder)
        (work / _PLAN).unlink()
    finally:
        _undo(folder, work)


def _undo(folder: Path, work: Path) -> None:
    """Reverse an unfinished swap, in steps that are safe to repeat."""
    if (work / _PLAN).exists():
        for name in filter(is_inside, json.loads((work / _PLAN).read_bytes())):
            if not (work / "new" / name).exists():
                _move(name, folder, work / "new")
        for name in files_in(work / "old"):
            _move(name, work / "old", folder)
        (work / _PLAN).unlink()


def _move(name: str, source: Path, target: Path) -> None:
    if (source / name).exists():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)


def _locate(folder: Path, name: str) -> Path:
    """Where a file of the last whole state is. One that the state lacks gets a path that does not exist."""
    for plan in _plans(folder):
        old, new = plan.parent / "old" / name, plan.parent / "new" / name
        with suppress(FileNotFoundError):  # the swap has just ended, which the caller will notice
            if old.exists() or (not new.exists() and name in json.loads(plan.read_bytes())):
                return old
    return folder / name


def _stamp(folder: Path) -> object:
    """Changes when a swap starts or ends, or replaces a file at the top of the folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        return _plans(folder), {(entry.name, entry.inode()) for entry in entries if entry.name[0] != "."}
    return None
