"""Turns whatever a bad file makes a parser raise into one line that names the file."""

import struct
import threading
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..errors import InputError, printable

# What indexing, converting and reshaping raise when a file's values have the wrong form.
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    SyntaxError,
    RuntimeError,
    struct.error,
    tokenize.TokenError,
    zlib.error,
    zipfile.BadZipFile,
)
_LONGEST_LINE = 1000
# Warning filters are shared by all threads.
_FILTERS = threading.RLock()


class FileError(InputError):
    """An `InputError` that already names its file."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(one_line(f"{path}: {' '.join(cause.split())}"))
        self.path, self.cause = path, cause


def one_line(text: str) -> str:
    """Names and values from a file may be of any length."""
    return printable(text[:_LONGEST_LINE])


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame `path` for any fault in the block, unless an inner block has named a file."""
    try:
        with np.errstate(all="ignore"):  # rows that overflow are set aside later
            yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(path, str(error)) from error
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from error
    except MemoryError as error:
        raise FileError(path, "there is not enough memory to read it") from error
    except EOFError as error:
        raise FileError(path, "it is truncated") from error
    except KeyError as error:
        raise FileError(path, f"it has no entry {error}") from error
    except _MALFORMED as error:
        raise FileError(path, f"it is damaged or malformed ({error})") from error


@contextmanager
def quietly() -> Iterator[None]:
    """For parsers that warn of an oddity in a file before we accept or refuse it."""
    with _FILTERS, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def read_bounded(path: Path, limit: int) -> bytes:
    """The bytes of a file that is neither empty nor longer than `limit`."""
    size = path.stat().st_size
    if size == 0:
        raise InputError("the file is empty")
    if size > limit:
        raise InputError(f"it has {size:,} bytes, and the limit for such a file is {limit:,}")
    return path.read_bytes()


def check_holds(held: int, needed: int) -> None:
    if held < needed:
        raise InputError(f"it is truncated: its header needs {needed:,} bytes of data, and it holds {held:,}")
