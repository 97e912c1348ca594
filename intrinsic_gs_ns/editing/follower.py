"""Rewriting a result folder's large files a moment after the last edit, without holding up the next."""

import threading

from ..errors import InputError
from ..result import Result
from ..result.saving import behind

_REST_SECONDS = 1.0


class Follower:
    def __init__(self) -> None:
        self.problem: str | None = None
        """Why the files could not follow, until someone has told the user."""
        self._timer: threading.Timer | None = None

    @property
    def has_followed(self) -> bool:
        return self._timer is not None

    def follow(self, result: Result) -> None:
        self.cancel()
        # If the process ends first, the next one that opens the folder does the work.
        self._timer = threading.Timer(_REST_SECONDS, self._refresh, [result])
        self._timer.daemon = True
        self._timer.start()

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _refresh(self, result: Result) -> None:
        try:
            result.refresh()
        except InputError as error:
            self.problem = behind(error)
