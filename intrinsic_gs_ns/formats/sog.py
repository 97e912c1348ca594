"""PlayCanvas's SOG, versions 1 to 3: a meta.json and WebP textures, zipped or loose.

Version 2 is written, since many viewers do not open version 3.
"""

import io
import json
import math
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.archive import open_archive, read_member
from ..files.config import read_json
from ..files.faults import read_bounded, reading
from ..files.images import open_image
from ..limits import MAX_DECODED_BYTES, MAX_JSON_BYTES
from ..scene import GSPLAT_RULES, Gaussians, RasterRules, Scene, Source, logit
from ..scene.transform import fits_single_precision
from ..threads import map_threads, run_blocks
from .codebooks import quantise_scalars, quantise_vectors
from .comments import with_comments, without_tags
from .quantisation import (
    BYTE_FRACTIONS,
    BYTE_LOGITS,
    check_count,
    check_positions,
    for_the_web,
    morton_order,
    no_higher_sh,
    restore_quats,
    smallest_three,
    to_bytes,
)

_SECTIONS = ("means", "quats", "scales", "sh0", "shN")
_CENTROIDS_A_ROW = 64
_FIRST_QUAT_TAG = 252
_QUAT_VALUES = ((BYTE_FRACTIONS - 0.5) * 2**0.5).astype(np.float32)
# Version 3 stores 204 times the root of the opacity, which decimation may push past one.
_ROOT_LOGITS = logit((np.arange(256) / 204) ** 2).astype(np.float32)
_LARGEST_PALETTE = 2**16
# Of libwebp. More effort takes several times as long, and saves about a hundredth.
_WEBP_EFFORT = {"method": 1, "quality": 0}


def matches(path: Path) -> bool:
    if path.is_dir():
        return (path / "meta.json").is_file()
    return path.suffix.lower() == ".sog" or path.name.lower() == "meta.json"


def read(path: Path) -> Scene:
    if path.suffix.lower() == ".sog" and not path.is_dir():
        with open_archive(path) as archive:
            meta = json.loads(read_member(archive, "meta.json", MAX_JSON_BYTES).tobytes())
            contents = {name: read_member(archive, name).tobytes() for name in _texture_names(meta)}
        files: tuple[Path, ...] = (path,)
    else:
        file = path / "meta.json" if path.is_dir() else path
        meta, contents = read_json(file), {}
        for name in _texture_names(meta):
            with reading(file.with_name(name)):
                contents[name] = read_bounded(file.with_name(name), MAX_DECODED_BYTES)
        files = (file, *map(file.with_name, contents))
    return described(Scene(_decode(meta, contents), source=Source(path, "SOG", files)), meta)


def described(scene: Scene, meta: dict[str, Any]) -> Scene:
    """The scene under the model and the comments of a meta.json or a lod-meta.json."""
    if model := meta.get("model", "antialiased" if meta.get("antialias") else None):
        scene = replace(scene, rules=RasterRules(antialiased=model == "antialiased", discs=model == "2dgs"))
    return with_comments(scene, without_tags(map(str, meta.get("comments") or ())))


def _texture_names(meta: dict[str, Any]) -> list[str]:
    if "means" not in meta or meta.get("version", 1) not in (1, 2, 3):
        raise InputError("its meta.json does not describe a SOG of version 1, 2 or 3")
    return [name for section in _SECTIONS if section in meta for name in meta[section]["files"][:2]]


def _decode_texture(content: bytes, count: int) -> np.ndarray:
    # Writers may pad a texture, and the SH centroids take up to six million pixels at any count.
    with open_image(io.BytesIO(content), pixel_limit=4 * count + 2**23) as image:
        return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))


def _decode(meta: dict[str, Any], contents: dict[str, bytes]) -> Gaussians:
    count = int(meta["count"] if "count" in meta else meta["means"]["shape"][0])
    check_count(count)
    decoded = map_threads(partial(_decode_texture, count=count), contents.values())
    textures, version = dict(zip(contents, decoded, strict=True)), meta.get("version", 1)

    def texels(section: str, index: int = 0) -> np.ndarray:
        name = meta[section]["files"][index]
        pixels = textures[name].reshape(-1, 4)
        if len(pixels) < count:
            raise InputError(f"{name} has {len(pixels):,} pixels, too few for {count:,} Gaussians")
        return pixels[:count]

    lower, upper, rotations, scales, base = texels("means"), texels("means", 1), *map(texels, _SECTIONS[1:4])
    sizes, colours = ([_byte_values(meta[name], axis) for axis in range(3)] for name in ("scales", "sh0"))
    logits = _byte_values(meta["sh0"], 3) if "codebook" not in meta["sh0"] else BYTE_LOGITS
    logits, places = _ROOT_LOGITS if version == 3 else logits, _coordinates(meta["means"])
    shapes = {
        "quats_wxyz": (count, 4),
        "log_scales": (count, 3),
        "opacity_logits": (count,),
        "sh_dc": (count, 3),
    }
    empty = {name: np.empty(shape, np.float32) for name, shape in shapes.items()}
    gaussians = Gaussians(
        np.empty((count, 3), places.dtype), **empty, sh_rest=no_higher_sh(count), sheared=False
    )

    def fill(start: int, stop: int) -> None:
        rows, quats = slice(start, stop), rotations[start:stop]
        gaussians.means[rows] = _look_up(upper[rows].astype(np.uint16) << 8 | lower[rows], places)
        gaussians.quats_wxyz[rows] = (
            _from_exponential_map(quats)
            if version == 3
            else restore_quats(_look_up(quats, [_QUAT_VALUES] * 3), quats[:, 3] - _FIRST_QUAT_TAG)
        )
        gaussians.log_scales[rows] = _look_up(scales[rows], sizes)
        gaussians.opacity_logits[rows] = logits.take(base[rows, 3])
        gaussians.sh_dc[rows] = _look_up(base[rows], colours)

    run_blocks(fill, count)
    if fits_single_precision(gaussians):
        gaussians = replace(gaussians, means=gaussians.means.astype(np.float32, copy=False))
    if "shN" not in meta:
        return gaussians
    palette = _palette(textures[meta["shN"]["files"][0]], meta["shN"])
    labels = texels("shN", 1).view("<u4")[:, 0] & (2**24 - 1 if version == 3 else 2**16 - 1)
    return replace(gaussians, sh_rest=palette.take(labels, axis=0))


def _byte_values(section: dict[str, Any], channel: int) -> np.ndarray:
    """What each byte stands for: an entry of a codebook from version 2 on, and before a step of a range."""
    if "codebook" in section:
        return np.array(section["codebook"], np.float32).ravel()
    low, high = (np.resize(np.array(section[end], float), 4)[channel] for end in ("mins", "maxs"))
    return (low + (high - low) * BYTE_FRACTIONS).astype(np.float32)


def _look_up(codes: np.ndarray, tables: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """(N, 3), whose columns are contiguous."""
    return np.array([table.take(codes[:, channel]) for channel, table in enumerate(tables)]).T


def _coordinates(section: dict[str, Any]) -> np.ndarray:
    """(3, 65536): what each axis's sixteen bits stand for, on a logarithmic scale."""
    logs = np.linspace(np.array(section["mins"], float), np.array(section["maxs"], float), 2**16, axis=1)
    tables = (np.sign(logs) * np.expm1(np.abs(logs)))[:3]
    # Far from the origin, the steps are finer than float32's.
    return tables if np.abs(tables).min(axis=1).max() > 1e3 else tables.astype(np.float32)


def _from_exponential_map(codes: np.ndarray) -> np.ndarray:
    """(N, 4) from bytes that hold the axis, at a length of one for a half turn."""
    x, y, z = ((codes[:, axis] - np.float32(128)) * np.float32(np.pi / 2 / 127) for axis in range(3))
    half_angles = np.sqrt(x * x + y * y + z * z)
    factors = np.sin(half_angles) / np.maximum(half_angles, np.float32(1e-6))
    return np.array([np.cos(half_angles), x * factors, y * factors, z * factors]).T


def _palette(centroids: np.ndarray, section: dict[str, Any]) -> np.ndarray:
    """(entries, K, 3)."""
    coefficients, rest = divmod(centroids.shape[1], _CENTROIDS_A_ROW)
    if rest or coefficients not in (3, 8, 15, 24):
        raise InputError(f"its SH centroids are {centroids.shape[1]} pixels wide, which fits no degree")
    return _byte_values(section, 0).take(centroids[..., :3]).reshape(-1, coefficients, 3)


def write_sog(
    path: Path, gaussians: Gaussians, rules: RasterRules = GSPLAT_RULES, comments: Sequence[str] = ()
) -> None:
    """Rows are sorted in space, so that the textures compress. Unusable ones are left out."""
    gaussians = for_the_web(gaussians, "a SOG")
    order = morton_order(gaussians.means)
    weights = _visibility(gaussians)
    meta: dict[str, Any] = {"version": 2, "asset": {"generator": "intrinsic-gs-ns"}, "count": len(order)}
    if rules.discs or rules.antialiased:
        meta["model"] = "2dgs" if rules.discs else "antialiased"
    if comments := without_tags(comments):
        meta["comments"] = comments
    images: dict[str, np.ndarray] = {}
    if gaussians.sh_rest.shape[1]:  # first, and alone, since it uses every core
        meta["shN"], images = _encode_higher_sh(gaussians.sh_rest, weights, order)
    encoders: dict[str, Callable[[], tuple[dict[str, Any], dict[str, np.ndarray]]]] = {
        "means": partial(_encode_means, gaussians),
        "scales": partial(_encode_bytes, "scales", gaussians.log_scales, _scale_weights(gaussians, weights)),
        "sh0": partial(_encode_bytes, "sh0", gaussians.sh_dc, weights[:, None], gaussians.opacities * 255),
        "quats": partial(_encode_quats, gaussians.quats_wxyz),
    }
    encoded = map_threads(lambda encode: encode(), encoders.values())
    for name, (section, texels) in zip(encoders, encoded, strict=True):
        meta[name] = section | {"files": list(texels)}
        images |= {file: _square(rows, order) for file, rows in texels.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in zip(images, map_threads(_webp, images.values()), strict=True):
            archive.writestr(zipfile.ZipInfo(name), content)
        archive.writestr(zipfile.ZipInfo("meta.json"), json.dumps(meta, separators=(",", ":")))


def _visibility(gaussians: Gaussians) -> np.ndarray:
    """(N,): how much each Gaussian's errors show. Its size is damped, or a sky would take every code."""
    x, y, z = gaussians.log_scales.T
    log_areas = x + y + z - np.minimum(np.minimum(x, y), z)
    return (gaussians.opacities + np.float32(0.01)) * np.exp(0.4 * (log_areas - log_areas.max()).clip(-60))


def _scale_weights(gaussians: Gaussians, weights: np.ndarray) -> np.ndarray:
    """(N, 3): an axis that is much shorter than the longest is hardly seen."""
    x, y, z = gaussians.log_scales.T
    return weights[:, None] * (np.exp(gaussians.log_scales - np.maximum(np.maximum(x, y), z)[:, None]) + 0.01)


def _texels(codes: np.ndarray, alpha: np.ndarray | int = 255) -> np.ndarray:
    texels = np.empty((len(codes), 4), np.uint8)
    for channel, column in enumerate([*codes.T, alpha]):
        texels[:, channel] = column
    return texels


def _encode_means(gaussians: Gaussians) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    logs = np.array(gaussians.means.T, np.float64, order="C")
    logs = np.copysign(np.log1p(np.abs(logs)), logs)
    low, high = logs.min(axis=1, keepdims=True), logs.max(axis=1, keepdims=True)
    steps = (high - low) / 65535
    errors = np.exp(np.abs(logs[:, :: 1 + len(gaussians) // 4096])) * steps / 2
    check_positions(gaussians, "SOG", float(np.median(errors.max(axis=0))))
    codes = np.rint((logs - low) / np.where(steps > 0, steps, 1)).astype(np.uint16).T
    section = {"mins": low[:, 0].tolist(), "maxs": high[:, 0].tolist()}
    return section, {"means_l.webp": _texels(codes & 255), "means_u.webp": _texels(codes >> 8)}


def _encode_bytes(
    name: str, values: np.ndarray, weights: np.ndarray, alpha: np.ndarray | None = None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    codebook, codes = quantise_scalars(values, weights)
    texels = _texels(codes, 255 if alpha is None else to_bytes(alpha))
    return {"codebook": codebook.tolist()}, {f"{name}.webp": texels}


def _encode_quats(quats: np.ndarray) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    smallest, largest = smallest_three(quats)
    codes = to_bytes(smallest * np.float32(255 * 0.5**0.5) + 127.5)
    return {}, {"quats.webp": _texels(codes, largest + _FIRST_QUAT_TAG)}


def _encode_higher_sh(
    sh_rest: np.ndarray, weights: np.ndarray, order: np.ndarray
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    count, coefficients = sh_rest.shape[:2]
    size = min(2 ** int(math.log2(count)), _LARGEST_PALETTE) if count > 1024 else count
    palette, labels = quantise_vectors(sh_rest.reshape(count, -1), weights, size)
    codebook, codes = quantise_scalars(palette, np.bincount(labels, weights, len(palette))[:, None])
    rows = -(-len(palette) // _CENTROIDS_A_ROW)
    centroids = np.resize(_texels(codes.reshape(-1, 3)), (rows, _CENTROIDS_A_ROW * coefficients, 4))
    indices = _square(_texels(np.stack([labels & 255, labels >> 8, 0 * labels], axis=1)), order)
    images = {"shN_centroids.webp": centroids, "shN_labels.webp": indices}
    section = {"count": len(palette), "bands": math.isqrt(coefficients), "codebook": codebook.tolist()}
    return section | {"files": list(images)}, images


def _square(texels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """(H, W, 4) with sides that are multiples of four, filled up with the last texel."""
    width = 4 * math.ceil(math.sqrt(len(order)) / 4)
    height = 4 * math.ceil(len(order) / width / 4)
    ordered = texels.view(np.uint32)[:, 0].take(np.pad(order, (0, width * height - len(order)), "edge"))
    return ordered.view(np.uint8).reshape(height, width, 4)


def _webp(pixels: np.ndarray) -> bytes:
    from PIL import Image

    Image.fromarray(pixels).save(content := io.BytesIO(), "WEBP", lossless=True, exact=True, **_WEBP_EFFORT)
    return content.getvalue()
