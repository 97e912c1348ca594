"""PlayCanvas's streamed SOG: `lod-meta.json`, and for each level of detail many SOGs that tile the scene."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.config import read_json
from ..files.faults import FileError, reading
from ..scene import Gaussians, Scene, Source
from . import sog
from .quantisation import check_count

INDEX = "lod-meta.json"


def matches(path: Path) -> bool:
    return (path / INDEX).is_file() if path.is_dir() else path.name.lower().endswith(INDEX)


def read(path: Path, level: int = 0) -> Scene:
    """Level 0 is the finest. Its tiles are joined in the order of the index's list of files."""
    index = path / INDEX if path.is_dir() else path
    with reading(index):
        meta = read_json(index)
        if meta.get("version", 1) != 1:
            raise InputError(f"it claims version {meta['version']} of streamed SOG, and only 1 is known")
        if not 0 <= level < meta["lodLevels"]:
            raise InputError(f"its levels run from 0 to {meta['lodLevels'] - 1}, so --lod cannot be {level}")
        counts = _tile_counts(meta["tree"], level)
        check_count(counts.total())
        tiles = [_read_tile(index, meta["filenames"][number], counts[number]) for number in sorted(counts)]
        files = (index, *(file for tile in tiles if tile.source for file in tile.source.files))
        rules, parts = tiles[0].rules, [tile.gaussians for tile in tiles]
        del tiles
        scene = Scene(Gaussians.joined(parts), rules=rules, source=Source(path, "streamed SOG", files))
        if meta.get("environment"):
            scene = replace(scene, notes=("The scene's environment, its far backdrop, is left out.",))
        return sog.described(scene, meta)


def _tile_counts(tree: dict[str, Any], level: int) -> Counter[int]:
    """How many Gaussians each file holds of a level, by the file's number."""
    counts: Counter[int] = Counter()
    nodes = [tree]
    while nodes:
        node = nodes.pop()
        nodes += node.get("children", ())
        if (part := node.get("lods", {}).get(str(level))) and part["count"]:
            counts[part["file"]] += part["count"]
    return counts


def _read_tile(index: Path, name: str, count: int) -> Scene:
    if Path(name).anchor or ".." in Path(name).parts:
        raise InputError(f"it names {name}, which lies outside its folder")
    with reading(file := index.parent / name):
        tile = sog.read(file)
    if len(tile.gaussians) != count:
        raise FileError(
            file, f"it holds {len(tile.gaussians):,} Gaussians, and {index.name} expects {count:,}"
        )
    return tile
