"""PlayCanvas's SOG, versions 1 and 2: a meta.json and WebP textures, zipped or loose."""

import io
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.archive import open_archive, read_member
from ..files.faults import read_bounded, reading
from ..files.images import open_image
from ..files.text import read_json
from ..limits import MAX_DECODED_BYTES, MAX_HEADER_BYTES
from ..scene import Gaussians, RasterRules, Scene, Source
from ..threads import map_threads
from .quantisation import BYTE_FRACTIONS, BYTE_LOGITS, check_count, no_higher_sh, restore_quats

_SECTIONS = ("means", "quats", "scales", "sh0", "shN")
_CENTROIDS_A_ROW = 64
_FIRST_QUAT_TAG = 252
_QUAT_VALUES = ((BYTE_FRACTIONS - 0.5) * 2**0.5).astype(np.float32)


def matches(path: Path) -> bool:
    if path.is_dir():
        return (path / "meta.json").is_file()
    return path.suffix.lower() == ".sog" or path.name.lower() == "meta.json"


def read(path: Path) -> Scene:
    if path.is_file() and path.suffix.lower() == ".sog":
        with open_archive(path) as archive:
            meta = json.loads(read_member(archive, "meta.json", MAX_HEADER_BYTES).tobytes())
            contents = {name: read_member(archive, name).tobytes() for name in _texture_names(meta)}
        return _read(meta, contents, Source(path, "SOG", (path,)))
    file = path / "meta.json" if path.is_dir() else path
    meta, contents = read_json(file), {}
    for name in _texture_names(meta):
        with reading(file.with_name(name)):
            contents[name] = read_bounded(file.with_name(name), MAX_DECODED_BYTES)
    return _read(meta, contents, Source(path, "SOG", (file, *map(file.with_name, contents))))


def _texture_names(meta: dict[str, Any]) -> list[str]:
    if "means" not in meta or meta.get("version", 1) not in (1, 2):
        raise InputError("its meta.json does not describe a SOG of version 1 or 2")
    return [name for section in _SECTIONS if section in meta for name in meta[section]["files"][:2]]


def _decode(content: bytes, count: int) -> np.ndarray:
    # Writers may pad a texture, and the SH centroids take up to a million pixels at any count.
    with open_image(io.BytesIO(content), pixel_limit=4 * count + 2**21) as image:
        return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))


def _read(meta: dict[str, Any], contents: dict[str, bytes], source: Source) -> Scene:
    count = int(meta["count"] if "count" in meta else meta["means"]["shape"][0])
    check_count(count)
    decoded = map_threads(partial(_decode, count=count), contents.values())
    textures = dict(zip(contents, decoded, strict=True))

    def texels(section: str, index: int = 0) -> np.ndarray:
        name = meta[section]["files"][index]
        pixels = textures[name].reshape(-1, 4)
        if len(pixels) < count:
            raise InputError(f"{name} has {len(pixels):,} pixels, too few for {count:,} Gaussians")
        return pixels[:count]

    sh_rest = no_higher_sh(count)
    if "shN" in meta:
        palette = _palette(textures[meta["shN"]["files"][0]], meta["shN"])
        sh_rest = palette.take(texels("shN", 1).view("<u2")[:, 0], axis=0)
    base, quats = texels("sh0"), texels("quats")
    opacity_values = BYTE_LOGITS if "codebook" in meta["sh0"] else _byte_values(meta["sh0"], 3)
    gaussians = Gaussians(
        means=_means(texels("means"), texels("means", 1), meta["means"]),
        quats_wxyz=restore_quats(_look_up(quats, [_QUAT_VALUES] * 3), quats[:, 3] - _FIRST_QUAT_TAG),
        log_scales=_look_up(texels("scales"), [_byte_values(meta["scales"], axis) for axis in range(3)]),
        opacity_logits=opacity_values.take(base[:, 3]),
        sh_dc=_look_up(base, [_byte_values(meta["sh0"], channel) for channel in range(3)]),
        sh_rest=sh_rest,
    )
    rules = RasterRules(antialiased=bool(meta.get("antialias")))
    return Scene(gaussians, rules=rules, source=source)


def _byte_values(section: dict[str, Any], channel: int) -> np.ndarray:
    """What each byte stands for: an entry of a codebook in version 2, and a step of a range in version 1."""
    if "codebook" in section:
        return np.array(section["codebook"], np.float32).ravel()
    low, high = (np.resize(np.array(section[end], float), 4)[channel] for end in ("mins", "maxs"))
    return (low + (high - low) * BYTE_FRACTIONS).astype(np.float32)


def _look_up(codes: np.ndarray, tables: list[np.ndarray]) -> np.ndarray:
    values = np.empty((len(codes), len(tables)), np.float32)
    for channel, table in enumerate(tables):
        values[:, channel] = table.take(codes[:, channel])
    return values


def _means(lower: np.ndarray, upper: np.ndarray, section: dict[str, Any]) -> np.ndarray:
    """Sixteen bits a coordinate, on a logarithmic scale."""
    logs = np.linspace(np.array(section["mins"], float), np.array(section["maxs"], float), 2**16, axis=1)
    tables = (np.sign(logs) * np.expm1(np.abs(logs))).astype(np.float32)
    return _look_up(upper.astype(np.uint16) << 8 | lower, list(tables[:3]))


def _palette(centroids: np.ndarray, section: dict[str, Any]) -> np.ndarray:
    """(entries, K, 3)."""
    coefficients = centroids.shape[1] // _CENTROIDS_A_ROW
    if coefficients not in (3, 8, 15):
        raise InputError(f"its SH centroids are {centroids.shape[1]} pixels wide, which fits no degree")
    return _look_up(centroids.reshape(-1, 4), [_byte_values(section, 0)] * 3).reshape(-1, coefficients, 3)
