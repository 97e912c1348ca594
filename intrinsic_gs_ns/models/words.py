"""Finding and naming objects with words.

An image-text model's logit means little alone: a wrong word on a sharp picture can beat the right word on a
blurred one. So a text is scored by its margin over a fixed list of rivals, on the same object.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, printable
from ..files.faults import read_bounded, reading
from ..options import DEFAULT_MODEL, Device, check_choice
from ..result import Result, SceneObject
from ..scene import sigmoid
from ..scene.rotations import unit
from .embeddings import Embeddings

THINGS = Path(__file__).with_name("things.txt")
_NO_THINGS = (
    *(
        "blur",
        "smudge",
        "smoke",
        "shadow",
        "fragment",
        "abstract shape",
        "texture",
        "ink blot",
        "feather",
        "cloud",
    ),
    *("blurry image", "brush stroke", "floor", "wall", "ceiling", "ground", "grass", "road", "water", "sky"),
    *("leaves", "branch"),
)
"""Rivals that scraps and background look like. They name nothing."""
_LEAST_ROWS = {"object": 50, "background": 1000}
"""A smaller segment is a blur from any side."""
_PICTURE_WEIGHTS = {"object": (0.3, 0.7), "background": (1.0, 0.0)}
"""Alone, and in its surroundings, where an object looks like a photograph but a floor like its furniture."""
_MATCH, _SURE, _BEHIND_THE_BEST = -3.6, -1.0, 2.0
"""Margins. No object has to keep up with a best match that is more than sure."""
_ALIKE, _LIKENESS = 0.4, 3.0
"""The cosine to the best match from which an object gains, and how much margin a unit of it is worth."""
_NAME, _OWN_NAME = -1.2, -2.2
"""A word of the user's own has to get past near-synonyms among the rivals, as a query has."""
_ENDINGS = (("(?<!s)s", ""), ("(?<=[sxh])es", ""), ("ies", "y"), ("ves", "f"))
_MOST_BYTES = 100_000


class Match(NamedTuple):
    id: int
    name: str
    score: float
    """From 0.5, for what only just fits, to 1."""


def find(
    result: Result,
    text: str,
    *,
    model: str | PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
    on_stage: Callable[[str], None] | None = None,
) -> list[Match]:
    """The objects that a text describes, best first, or none if nothing fits. Needs the extra `models`.

    Args:
        result: What `segment` or `load_result` returned, at the granularity to search.
        text: A thing, such as "armchair" or "red car".
        model: An image-text model: its name on Hugging Face, which is downloaded once, or its folder.
        device: "auto", "cpu" or "cuda", for the model.
        on_stage: Called with the name of each slow step as it starts.
    """
    check_choice("device", device, Device)
    if not isinstance(text, str) or not (query := _cleaned(text)):
        raise InputError(f'say in words what to find, such as "armchair", not {text!r}')
    entries, embeddings = _drawable(result), Embeddings(result, model, device, on_stage)
    if not entries:
        return []
    texts, looks = embeddings.of_queries(_readings(query)), _looks(embeddings, entries)
    margins = _margins(embeddings, looks, texts).max(axis=1)
    best = int(margins.argmax())
    if margins[best] < _MATCH:
        return []
    # Like things get like answers: the eighth chair, seen from behind, still looks like the first.
    traits = unit(looks - looks.mean(axis=0))
    votes = margins + _LIKENESS * (traits @ traits[best] - _ALIKE)
    votes[best] = max(votes.max(), margins[best])
    least = max(_MATCH, min(margins[best], _SURE) - _BEHIND_THE_BEST)
    order = sorted(np.flatnonzero(votes >= least), key=lambda index: (index != best, -votes[index]))
    scores = sigmoid(votes - _MATCH)
    return [Match(entries[index].id, entries[index].name, round(float(scores[index]), 3)) for index in order]


def matching_ids(
    result: Result,
    text: str,
    *,
    model: str | PathLike[str] = DEFAULT_MODEL,
    on_stage: Callable[[str], None] | None = None,
) -> list[int]:
    """The ids that `find` gives, for a choice of objects, where none would mean the whole scene."""
    if not (matches := find(result, text, model=model, on_stage=on_stage)):
        raise InputError(f'nothing matches "{_cleaned(text)}" at granularity {result.granularity:g}')
    return [match.id for match in matches]


def name_objects(
    result: Result,
    vocabulary: Sequence[str] | str | PathLike[str] | None = None,
    *,
    model: str | PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
    on_stage: Callable[[str], None] | None = None,
) -> Result:
    """The result with one more edit, which names the objects that the model is sure of. `save` keeps it.

    The names are marked as model-labelled. They may replace a model's earlier ones, but never the user's.

    Args:
        result: What `segment` or `load_result` returned, at the granularity to name.
        vocabulary: The names to choose from, or a text file with one a line. The default is everyday things.
        model: As for `find`, like `device` and `on_stage`.
    """
    check_choice("device", device, Device)
    words, embeddings = (
        read_vocabulary(THINGS if vocabulary is None else vocabulary),
        Embeddings(result, model, device, on_stage),
    )
    entries = [entry for entry in _drawable(result) if entry.kind == "object" and entry.named_by != "user"]
    ids_by_word = defaultdict(list)
    if entries:
        texts = embeddings.of_words([word.lower() for word in words])
        margins = _margins(embeddings, _looks(embeddings, entries), texts)
        for entry, row in zip(entries, margins, strict=True):
            if row.max() >= (_NAME if vocabulary is None else _OWN_NAME):
                ids_by_word[words[row.argmax()]].append(entry.id)
    renamed = {id for ids in ids_by_word.values() for id in ids}
    taken = {entry.name for entry in result.objects if entry.id not in renamed}
    names: dict[int, str] = {}
    for word, ids in ids_by_word.items():
        numbered = (name for number in count(1) if (name := f"{word} {number}") not in taken)
        names.update(zip(ids, [word] if len(ids) == 1 and word not in taken else numbered, strict=False))
    return result.suggest_names(names, model=os.fspath(model))


def read_vocabulary(source: Sequence[str] | str | PathLike[str]) -> list[str]:
    """The distinct names in a list, or in a file, where lines, commas, semicolons or tabs part them."""
    where = "the vocabulary"
    if isinstance(source, str | PathLike):
        where = os.fspath(source)
        with reading(path := Path(source).expanduser()):
            text = read_bounded(path, _MOST_BYTES).decode("utf-8-sig")
            if "\0" in text:
                raise InputError("it is not UTF-8 text")
        source = [word.strip(" \"'[]") for word in re.split(r"[\r\n,;\t]", text)]
    if not (words := {word.lower(): word for word in map(_cleaned, source) if word}):
        raise InputError(f"{where} holds no names: give one a line")
    return list(words.values())


def _readings(query: str) -> list[str]:
    """A picture shows one thing, which fits "chair" but not "all the chairs"."""
    bare = re.sub(r"^((all|of|the|an?|any|every|each|my) )+", "", query.lower())
    singulars = (re.sub(rf"(?<=\w\w){plural}\b", singular, bare, count=1) for plural, singular in _ENDINGS)
    return list(dict.fromkeys([bare, *singulars]))


def _cleaned(text: str) -> str:
    return " ".join(printable(text).split())


def _drawable(result: Result) -> list[SceneObject]:
    return [entry for entry in result.objects if entry.size >= _LEAST_ROWS.get(entry.kind, np.inf)]


def _looks(embeddings: Embeddings, entries: list[SceneObject]) -> np.ndarray:
    weights = np.array([_PICTURE_WEIGHTS[entry.kind] for entry in entries], np.float32)
    return unit(np.vecmat(weights, embeddings.of_objects([entry.id for entry in entries])))


def _margins(embeddings: Embeddings, looks: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """(objects, texts): the log of the odds of each text against all the rivals together."""
    rivals = embeddings.of_words([*read_vocabulary(THINGS), *_NO_THINGS])
    return looks @ texts.T - np.logaddexp.reduce(looks @ rivals.T, axis=1, keepdims=True)
