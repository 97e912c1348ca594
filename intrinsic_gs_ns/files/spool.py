"""A list that may outgrow the memory."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from functools import cached_property
from typing import IO


class Spool[Item]:
    """The first `held` items stay in memory. The others wait in a temporary file that only we can open."""

    def __init__(self, held: int) -> None:
        self._held, self._lock = held, threading.Lock()
        self._items: list[Item] = []
        self._offsets: list[int] = []

    def __len__(self) -> int:
        return len(self._items) + len(self._offsets)

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Item:
        if index < self._held:
            return self._items[index]
        with self._lock:
            self._file.seek(self._offsets[index - self._held])
            return pickle.load(self._file)

    def append(self, item: Item) -> None:
        if len(self._items) < self._held:
            self._items.append(item)
            return
        with self._lock:
            self._offsets.append(self._file.seek(0, 2))
            try:
                pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    f"{tempfile.gettempdir()} cannot hold this scene's views ({error.strerror}): set TMPDIR"
                ) from error

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the spool
        weakref.finalize(self, file.close)
        return file
