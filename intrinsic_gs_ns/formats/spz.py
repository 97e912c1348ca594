"""Niantic's SPZ: versions 2 and 3 are one gzip stream, and version 4 has a zstd stream an attribute.

Version 3 is written, since more viewers open it than version 4.
"""

import gzip
import io
import math
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..files.faults import check_holds
from ..limits import MAX_DECODED_BYTES, MAX_HEADER_BYTES, check_limit
from ..scene import Gaussians, RasterRules, Scene, Source
from ..scene.transform import flip_axes, transform
from .comments import USUAL_UP
from .quantisation import (
    BYTE_FRACTIONS,
    BYTE_LOGITS,
    check_count,
    check_positions,
    drawable,
    restore_quats,
    smallest_three,
    to_bytes,
)

MAGIC = b"NGSP"
HEADER = struct.Struct("<4sIIBBBB")
COLOUR_SCALE = 0.15
# SPZ's axes are right, up, back. A PLY's are right, down, forward.
AXIS_SIGNS = np.array([1, -1, -1], np.float32)

_ANTIALIASED, _HAS_EXTENSIONS = 1, 2
_AXES_EXTENSION = 0xADBE0003
# The directions of x, y and z, in the order of that extension's numbers, which start at 1.
_AXES = [x + y + z for z in "BF" for y in "DU" for x in "LR"]
_AXES += [x + y + z for y in "FB" for z in "DU" for x in "LR"]
_BLOCK_BYTES = 2**22
_VERSION = 3
_LARGEST_INTEGER = 2**23 - 1
_MOST_FRACTIONAL_BITS = 20
_SCALE_RANGE = (math.exp(-10), math.exp(255 / 16 - 10))


class _Header(NamedTuple):
    magic: bytes
    version: int
    rows: int
    sh_degree: int
    fractional_bits: int
    flags: int
    streams: int

    def attribute_bytes(self) -> list[int]:
        """Of positions, opacities, colours, scales, rotations and higher SH."""
        widths = (9, 1, 3, 3, 3 if self.version == 2 else 4, 3 * self.sh_degree * (self.sh_degree + 2))
        return [self.rows * width for width in widths]


def matches(path: Path) -> bool:
    return path.suffix.lower() == ".spz" and path.is_file()


def read(path: Path) -> Scene:
    with path.open("rb") as file:
        is_gzip = file.peek(2).startswith(b"\x1f\x8b")
        header, attributes, extensions = _read_gzip(file) if is_gzip else _read_zstd(file)
    positions, alphas, colours, scales, rotations, sh = attributes
    stated = _stated_axes(extensions) if header.flags & _HAS_EXTENSIONS else None
    quats_xyzw = _first_three(rotations) if header.version == 2 else _smallest_three(rotations)
    stored = Gaussians(
        means=_fixed_point(positions) * np.float32(2.0**-header.fractional_bits),
        quats_wxyz=np.roll(quats_xyzw, 1, axis=1),
        log_scales=scales * np.float32(1 / 16) - 10,
        opacity_logits=BYTE_LOGITS.take(alphas[:, 0]),
        sh_dc=((BYTE_FRACTIONS - 0.5) / COLOUR_SCALE).astype(np.float32)[colours],
        sh_rest=((sh ^ 128).view(np.int8) * np.float32(1 / 128)).reshape(header.rows, -1, 3),
    )
    return Scene(
        transform(stored, _to_ply_axes(stated or "RUB")),
        rules=RasterRules(antialiased=bool(header.flags & _ANTIALIASED)),
        source=Source(path, "SPZ", (path,)),
        # Converters, which write the later versions, often leave a PLY's axes as they were.
        up_hint=USUAL_UP if stated or header.version == 2 else None,
    )


def _parse_header(content: bytes) -> _Header:
    if not content.startswith(MAGIC):
        raise InputError("it is not an SPZ file: it lacks the magic number")
    check_holds(len(content), HEADER.size)
    header = _Header(*HEADER.unpack(content))
    if header.version not in (2, 3, 4) or header.sh_degree > 4:
        raise InputError(
            f"it claims SPZ version {header.version} and SH degree {header.sh_degree}, "
            "and only versions 2 to 4 with a degree up to 4 are known"
        )
    check_count(header.rows)
    check_limit(sum(header.attribute_bytes()), MAX_DECODED_BYTES, "decompressed bytes")
    return header


def _read_gzip(file: io.BufferedReader) -> tuple[_Header, list[np.ndarray], bytes]:
    with gzip.open(file) as stream:
        header = _parse_header(stream.read(HEADER.size))
        attributes = [_read_attribute(stream, size, header.rows) for size in header.attribute_bytes()]
        rest = stream.read(MAX_HEADER_BYTES)
        if rest and not header.flags & _HAS_EXTENSIONS:
            raise InputError(f"it is damaged: it holds more than the {header.rows:,} rows of its header")
        return header, attributes, rest


def _read_zstd(file: io.BufferedReader) -> tuple[_Header, list[np.ndarray], bytes]:
    from compression import zstd

    header = _parse_header(file.read(HEADER.size))
    (contents_offset,) = struct.unpack("<I12x", file.read(16))
    check_limit(contents_offset - file.tell(), MAX_HEADER_BYTES, "bytes of extensions")
    extensions = file.read(contents_offset - file.tell())
    sizes = struct.unpack(f"<{2 * header.streams}Q", file.read(16 * header.streams))
    if sizes and sizes[1] > header.attribute_bytes()[0]:
        raise InputError(f"it is damaged: it holds more than the {header.rows:,} rows of its header")
    packed_sizes = iter(sizes[::2])
    start, attributes = file.tell(), []
    for size in header.attribute_bytes():
        file.seek(start)
        try:
            attributes.append(_read_attribute(zstd.ZstdFile(file), size, header.rows))
        except (zstd.ZstdError, EOFError) as error:
            raise InputError(f"it is truncated or damaged ({error})") from error
        start += next(packed_sizes, 0) if size else 0
    return header, attributes, extensions


def _read_attribute(stream: Any, size: int, rows: int) -> np.ndarray:
    """In blocks, so that memory follows what the stream holds and not what the header claims."""
    content = bytearray()
    while len(content) < size and (block := stream.read(min(size - len(content), _BLOCK_BYTES))):
        content += block
    check_holds(len(content), size)
    return np.frombuffer(content, np.uint8).reshape(rows, size // rows)


def _stated_axes(extensions: bytes) -> str | None:
    """One extension can name other axes than SPZ's own."""
    while len(extensions) >= 12:
        kind, length, axes = struct.unpack_from("<III", extensions)
        if kind == _AXES_EXTENSION and axes:
            return _AXES[axes - 1]
        extensions = memoryview(extensions)[8 + length :]  # type: ignore[assignment]
    return None


def _to_ply_axes(axes: str) -> np.ndarray:
    """(4, 4) from axes such as "RUB" to right, down, forward."""
    matrix = np.diag([0.0, 0.0, 0.0, 1.0])
    for column, letter in enumerate(axes):
        row, is_reversed = divmod("RLDUFB".index(letter), 2)
        matrix[row, column] = -1 if is_reversed else 1
    return matrix


def _fixed_point(positions: np.ndarray) -> np.ndarray:
    """(N, 3) from signed 24-bit integers."""
    low, middle, high = positions.reshape(-1, 3).T
    whole = high.view(np.int8).astype(np.int32) << 16 | middle.astype(np.int32) << 8 | low
    return whole.astype(np.float32).reshape(-1, 3)


def _first_three(rotations: np.ndarray) -> np.ndarray:
    return restore_quats(rotations * np.float32(1 / 127.5) - 1, np.full(len(rotations), 3))


def _smallest_three(rotations: np.ndarray) -> np.ndarray:
    words = rotations.view("<u4")[:, 0]
    magnitudes = np.arange(512, dtype=np.float32) * np.float32(0.5**0.5 / 511)
    values = np.r_[magnitudes, -magnitudes]
    return restore_quats(
        np.array([values.take(words >> shift & 1023) for shift in (20, 10, 0)]).T, words >> 30
    )


def write_spz(path: Path, gaussians: Gaussians, *, antialiased: bool = False) -> None:
    """Rows keep their order. Unusable ones are left out."""
    gaussians = flip_axes(drawable(gaussians), AXIS_SIGNS)
    count, coefficients = gaussians.sh_rest.shape[:2]
    bits = _fractional_bits(gaussians)
    positions = np.rint(gaussians.means * np.float32(2.0**bits)).astype("<i4")
    sh = gaussians.sh_rest * 128
    parts = [
        np.ascontiguousarray(positions.view(np.uint8).reshape(-1, 4)[:, :3]),
        to_bytes(gaussians.opacities * 255),
        to_bytes(gaussians.sh_dc * (COLOUR_SCALE * 255) + 127.5),
        to_bytes((gaussians.log_scales + 10) * 16),
        _pack_smallest_three(gaussians.quats_wxyz[:, [1, 2, 3, 0]]),
        to_bytes(np.add(sh, 128, out=sh)),
    ]
    # Quantised values hardly repeat, so a longer search for matches costs time and saves nothing.
    with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        stream.write(
            HEADER.pack(MAGIC, _VERSION, count, math.isqrt(coefficients + 1) - 1, bits, antialiased, 0)
        )
        for part in parts:
            stream.write(part.ravel().view(np.uint8).data)


def _fractional_bits(gaussians: Gaussians) -> int:
    """As many as the farthest Gaussian leaves of 24."""
    if not len(gaussians):
        return _MOST_FRACTIONAL_BITS
    reach = max(float(np.abs(gaussians.means).max()), 1.0)
    bits = min(math.floor(math.log2(_LARGEST_INTEGER / reach)), _MOST_FRACTIONAL_BITS)
    if not _SCALE_RANGE[0] < (typical := gaussians.typical_size()) < _SCALE_RANGE[1]:
        raise InputError(f"SPZ cannot hold Gaussians of the size {typical:.3g}: export another format")
    check_positions(gaussians, "SPZ", 2.0 ** -(bits + 1) if bits >= 0 else math.inf)
    return bits


def _pack_smallest_three(quats_xyzw: np.ndarray) -> np.ndarray:
    """(N,) words: the place of the largest component, then a sign and nine bits for each other."""
    others, largest = smallest_three(quats_xyzw)
    codes = np.rint(np.abs(others) * (511 * 2**0.5)).astype(np.uint32) | (others < 0).astype(np.uint32) << 9
    return (largest.astype(np.uint32) << 30 | codes[:, 0] << 20 | codes[:, 1] << 10 | codes[:, 2]).astype(
        "<u4"
    )
