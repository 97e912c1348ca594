"""PlayCanvas's compressed PLY: four packed words a Gaussian, relative to the bounds of its chunk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.ply_elements import columns, header_bytes, numbered, read_elements, read_header
from ..scene import SH_C0, Gaussians, Scene, Source
from . import ply
from .comments import with_comments
from .quantisation import (
    BYTE_LOGITS,
    check_count,
    check_positions,
    for_the_web,
    morton_order,
    no_higher_sh,
    restore_quats,
    rgb_to_sh,
    smallest_three,
    to_bytes,
)

_CHUNK = 256
_POSITION, _SCALE, _COLOUR = ["x", "y", "z"], ["scale_x", "scale_y", "scale_z"], ["r", "g", "b"]
_VECTOR_BITS, _QUAT_BITS, _COLOUR_BITS = (11, 10, 11), (10, 10, 10), (8, 8, 8)
# Bytes stand for the middles of 256 steps from -4 to 4, and the first and the last for the ends.
_SH_VALUES = (np.r_[0, np.arange(1.5, 255), 256] / 32 - 4).astype(np.float32)


def matches(path: Path) -> bool:
    return ply.has_property(path, "packed_position")


def read(path: Path) -> Scene:
    elements = read_elements(path)
    chunks, packed = elements["chunk"], elements["vertex"]
    count = len(packed)
    check_count(count)
    if len(chunks) * _CHUNK < count:
        raise InputError(f"its {len(chunks):,} chunks are too few for {count:,} Gaussians")

    def within_chunks(fractions: np.ndarray, names: list[str]) -> np.ndarray:
        low, high = (columns(chunks, [f"{end}_{name}" for name in names]) for end in ("min", "max"))
        fractions *= np.repeat(high - low, _CHUNK, axis=0)[:count]
        fractions += np.repeat(low, _CHUNK, axis=0)[:count]
        return fractions

    rotation, colour = packed["packed_rotation"], packed["packed_color"]
    colours = _fractions(colour >> 8, _COLOUR_BITS)
    if "min_r" in (chunks.dtype.names or ()):
        colours = within_chunks(colours, _COLOUR)
    gaussians = Gaussians(
        means=within_chunks(_fractions(packed["packed_position"], _VECTOR_BITS), _POSITION),
        quats_wxyz=restore_quats((_fractions(rotation, _QUAT_BITS) - 0.5) * 2**0.5, rotation >> 30),
        log_scales=within_chunks(_fractions(packed["packed_scale"], _VECTOR_BITS), _SCALE),
        opacity_logits=BYTE_LOGITS.take(colour & 255),
        sh_dc=rgb_to_sh(colours),
        sh_rest=_higher_sh(elements["sh"]) if "sh" in elements else no_higher_sh(count),
    )
    scene = Scene(gaussians, source=Source(path, "compressed PLY", (path,)))
    return with_comments(scene, read_header(path).comments)


def _fractions(words: np.ndarray, widths: tuple[int, int, int]) -> np.ndarray:
    """(N, 3) in [0, 1], from bit fields that are listed from the highest."""
    words, fractions = np.ascontiguousarray(words), np.empty((len(words), 3), np.float32)
    for axis, width in enumerate(widths):
        largest = (1 << width) - 1
        field = (words >> sum(widths[axis + 1 :])) & largest
        fractions[:, axis] = field.astype(np.float32) / np.float32(largest)
    return fractions


def _higher_sh(rows: np.ndarray) -> np.ndarray:
    names = ply.higher_sh_names(rows)
    codes = rows[names].astype([(name, "u1") for name in names], copy=False).view(np.uint8)
    return _SH_VALUES[codes].reshape(len(rows), 3, -1).transpose(0, 2, 1)


def write_compressed_ply(path: Path, gaussians: Gaussians, comments: Sequence[str] = ()) -> None:
    """Rows are sorted in space, so that each chunk is small. Unusable ones are left out."""
    gaussians = for_the_web(gaussians, "a compressed PLY")
    gaussians = gaussians.take(morton_order(gaussians.means))
    count = len(gaussians)
    bounds: dict[str, np.ndarray] = {}

    def within_chunks(values: np.ndarray, names: list[str], widths: tuple[int, int, int]) -> np.ndarray:
        values, starts = values.astype(np.float32, copy=False), np.arange(0, count, _CHUNK)
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        for end, bound in (("min", low), ("max", high)):
            bounds.update(zip((f"{end}_{name}" for name in names), bound.T, strict=True))
        low, span = (np.repeat(v, _CHUNK, axis=0)[:count] for v in (low, np.where(high > low, high - low, 1)))
        return _words((values - low) / span, widths)

    smallest, largest = smallest_three(gaussians.quats_wxyz)
    words = {
        "packed_position": within_chunks(gaussians.means, _POSITION, _VECTOR_BITS),
        "packed_rotation": _words(smallest * 0.5**0.5 + 0.5, _QUAT_BITS) | largest.astype(np.uint32) << 30,
        "packed_scale": within_chunks(gaussians.log_scales, _SCALE, _VECTOR_BITS),
        "packed_color": within_chunks(gaussians.sh_dc * SH_C0 + 0.5, _COLOUR, _COLOUR_BITS) << 8
        | to_bytes(gaussians.opacities * 255),
    }
    spans = np.max([bounds[f"max_{axis}"] - bounds[f"min_{axis}"] for axis in _POSITION], axis=0)
    check_positions(gaussians, "a compressed PLY", float(np.median(spans)) / 2**12)
    elements = {
        "chunk": np.stack(list(bounds.values()), axis=1).view([(name, "<f4") for name in bounds]),
        "vertex": np.stack(list(words.values()), axis=1).view([(name, "<u4") for name in words]),
    }
    if width := 3 * gaussians.sh_rest.shape[1]:
        codes = to_bytes(gaussians.sh_rest.transpose(0, 2, 1) * 32 + 127.5).reshape(count, width)
        elements["sh"] = codes.view([(name, "u1") for name in numbered("f_rest", width)])
    with path.open("wb") as file:
        file.write(header_bytes({name: (len(rows), rows.dtype) for name, rows in elements.items()}, comments))
        for rows in elements.values():
            file.write(rows.view(np.uint8).data)


def _words(fractions: np.ndarray, widths: tuple[int, int, int]) -> np.ndarray:
    """The inverse of `_fractions`."""
    words = np.zeros(len(fractions), np.uint32)
    for column, width in zip(fractions.T, widths, strict=True):
        words = words << width | np.rint(column.clip(0, 1) * ((1 << width) - 1)).astype(np.uint32)
    return words
