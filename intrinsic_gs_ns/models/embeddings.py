"""Embeddings of a result's objects and of words: made once, and then kept in memory and in its folder."""

import hashlib
import io
import os
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..errors import InputError
from ..files.staging import replace_file
from ..result import Result
from ..result.cache import read_cache, write_cache
from ..scene import Scene
from .encoder import Encoder, is_downloaded, open_encoder

_CACHE, _ASSETS = "embeddings", "intrinsic-gs-ns"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_RECIPE = 3
"""Raise it when the pictures change, so that stored embeddings are made again."""
_A_SAVE = 48
"""So many are made between saves, which bounds both the memory and what an interruption loses."""

_known: WeakKeyDictionary[Scene, dict[str, np.ndarray]] = WeakKeyDictionary()
_stored: WeakKeyDictionary[Scene, dict[Path | None, set[str]]] = WeakKeyDictionary()
_lock = threading.Lock()


class Embeddings:
    """The model is loaded only if something is missing."""

    def __init__(
        self, result: Result, model: str | PathLike[str], device: str, on_stage: Callable[[str], None] | None
    ) -> None:
        folder = Path(model).expanduser()
        self.model = os.path.realpath(folder) if folder.is_dir() else os.fspath(model)
        if not (folder.is_dir() or _HUB_NAME.fullmatch(self.model)):
            raise InputError(f"the model {self.model!r} is neither a folder nor a name on Hugging Face")
        # A folder's weights may be replaced by others.
        weights = sorted(folder.glob("*.safetensors"))
        self._identity = (
            _RECIPE,
            self.model,
            [(file.stat().st_size, file.stat().st_mtime) for file in weights],
        )
        self._result, self._device, self._announce = result, device, on_stage or (lambda _: None)
        self._encoder: Encoder | None = None

    def of_queries(self, texts: Sequence[str]) -> np.ndarray:
        """(N, D). Queries are not stored."""
        with _lock:
            return self._open().texts(texts)

    def of_words(self, words: Sequence[str]) -> np.ndarray:
        """(N, D)."""
        return self._gather("words", words, words, self._embed_words)

    def of_objects(self, ids: Sequence[int]) -> np.ndarray:
        """(N, 2, D): of each object's closeups. They go by its rows, so only an edit of those redoes them."""
        up = self._result.up.round(2).tolist()
        return self._gather("objects", ids, [(self._result.key_of(id), up) for id in ids], self._embed)

    def _embed_words(self, words: Sequence[str]) -> np.ndarray:
        """Rivals and vocabularies serve many results, so they are also kept beside the downloaded models."""
        from huggingface_hub import cached_assets_path

        encoder = self._open()
        key = self._key((encoder.revision, list(words)))
        with suppress(OSError, ValueError, EOFError):
            return np.load(cached_assets_path(_ASSETS) / f"{key}.npy")
        made, contents = encoder.texts(words), io.BytesIO()
        np.save(contents, made)
        with suppress(OSError, InputError):
            replace_file(cached_assets_path(_ASSETS) / f"{key}.npy", contents.getvalue())
        return made

    def _key(self, mark: Any) -> str:
        return hashlib.sha256(repr((self._identity, mark)).encode()).hexdigest()[:24]

    def _embed(self, ids: Sequence[int]) -> np.ndarray:
        from .closeups import closeups

        encoder, pictures = self._open(), np.concatenate(closeups(self._result, ids))
        return encoder.images(list(pictures)).reshape(len(ids), 2, -1)

    def _gather(
        self, what: str, items: Sequence[Any], marks: Sequence[Any], make: Callable[..., np.ndarray]
    ) -> np.ndarray:
        result = self._result
        keys = list(map(self._key, marks))
        with _lock:
            known = _known.setdefault(result.scene, {})
            stored = _stored.setdefault(result.scene, {}).setdefault(result.folder, set())

            def store() -> None:
                if new := {key: known[key] for key in keys if key in known and key not in stored}:
                    write_cache(result, _CACHE, new)
                    stored.update(new)

            if not stored.issuperset(keys):
                known.update(found := read_cache(result, _CACHE))
                stored.update(found)
            missing = [index for index, key in enumerate(keys) if key not in known]
            for start in range(0, len(missing), _A_SAVE):
                self._open()
                self._announce(f"embed {what} ({start} of {len(missing)})")
                some = missing[start : start + _A_SAVE]
                made = make([items[index] for index in some]).astype(np.float16)
                known.update(zip([keys[index] for index in some], made, strict=True))
                store()
            store()
            return np.array([known[key] for key in keys], np.float32)

    def _open(self) -> Encoder:
        if self._encoder is None:
            self._announce(f"{'load' if is_downloaded(self.model) else 'download'} {self.model}")
            self._encoder = open_encoder(self.model, self._device)
        return self._encoder
