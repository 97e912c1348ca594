"""The one error that users are meant to see, and the text that goes into it."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message is one line: what, why and the fix."""


def printable(text: object) -> str:
    """One line with no terminal codes, which names and values from users' files may hold."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """For a block of imports that only an extra of pyproject.toml installs."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the extra {extra}: run pip install ".[{extra}]" in a clone of intrinsic-gs-ns '
            f"({printable(error)})"
        ) from error
