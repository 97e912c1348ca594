"""Arrays that are slow to make, such as embeddings, kept in a result folder. Losing them costs only time."""

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.faults import reading
from ..files.staging import locked, replace_file
from .result import Result

_FOLDER = "cache"
_SCENE = "scene fingerprint"


def read_cache(result: Result, name: str) -> dict[str, np.ndarray]:
    """What `write_cache` has kept for this scene. It is empty if nothing can be read."""
    if result.folder is None:
        return {}
    path = _path(result.folder, name)
    with suppress(InputError), reading(path):
        arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(path.read_bytes())))
        if str(arrays.pop(_SCENE)) == result.origin.fingerprint:
            return arrays
    return {}


def write_cache(result: Result, name: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Add arrays to those that are kept under a name, if the result has a folder that can be written."""
    if result.folder is None or not result.folder.is_dir():
        return
    path, contents = _path(result.folder, name), io.BytesIO()
    with suppress(InputError), locked(path.with_name(".lock")):
        kept: dict[str, Any] = {**read_cache(result, name), **arrays, _SCENE: result.origin.fingerprint}
        np.savez(contents, **kept)
        replace_file(path, contents.getvalue())


def _path(folder: Path, name: str) -> Path:
    return folder / _FOLDER / f"{name}.npz"
