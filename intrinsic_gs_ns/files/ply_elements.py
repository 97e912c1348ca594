"""PLY files as structured arrays."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from ..errors import InputError
from ..limits import MAX_DECODED_BYTES, MAX_GAUSSIANS, MAX_HEADER_BYTES, check_limit
from .faults import check_holds, quietly, reading

_BYTE_ORDERS: dict[str, Literal["<", ">"]] = {
    "binary_little_endian": "<",
    "binary_big_endian": ">",
    "ascii": "<",
}
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"half": "f2", "float": "f4", "double": "f8"},
    **{f"{kind}{8 * size}": f"{kind[0]}{size}" for kind in ("int", "uint") for size in (1, 2, 4, 8)},
    **{f"float{8 * size}": f"f{size}" for size in (2, 4, 8)},
}
# The oldest name of each type, which most readers know.
_TYPE_NAMES = {code: name for name, code in reversed(_TYPES.items())}
# From this size on, text is worth loading a compiled parser for.
_LONG_TEXT = 2**24


@dataclass
class Element:
    count: int
    properties: list[tuple[str, str]] = field(default_factory=list)
    has_lists: bool = False


@dataclass
class Header:
    encoding: str = ""
    comments: list[str] = field(default_factory=list)
    elements: dict[str, Element] = field(default_factory=dict)

    def vertex_properties(self) -> set[str]:
        return {name for name, _ in self.elements.get("vertex", Element(0)).properties}


def read_header(path: Path) -> Header:
    with reading(path), path.open("rb") as file:
        return _parse_header(file)


def read_elements(path: Path) -> dict[str, np.ndarray]:
    """Each element's rows, little-endian, up to the first that has lists (a mesh's faces).

    The file is read, not mapped: a mapping would lock it on Windows, and change when it is overwritten.
    """
    with reading(path), path.open("rb") as file:
        header = _parse_header(file)
        elements: dict[str, np.ndarray] = {}
        for name, element in header.elements.items():
            if element.has_lists and element.count:
                return elements
            if element.properties:
                elements[name] = _read_rows(file, element, header.encoding)
        if "vertex" in elements:
            _refuse_further_rows(file, elements["vertex"], header.encoding)
        return elements


def header_bytes(elements: Mapping[str, tuple[int, np.dtype]], comments: Sequence[str] = ()) -> bytes:
    """The header of a little-endian file, given each element's number of rows and their layout."""
    lines = ["ply", "format binary_little_endian 1.0"]
    # plyfile, which most trainers load with, refuses a header that is not ASCII.
    lines += [f"comment {comment.encode('ascii', 'backslashreplace').decode()}" for comment in comments]
    for element, (count, layout) in elements.items():
        lines.append(f"element {element} {count}")
        lines += [f"property {_TYPE_NAMES[layout[name].str[1:]]} {name}" for name in layout.names or ()]
    return "".join(f"{line}\n" for line in [*lines, "end_header"]).encode()


def columns(rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(N, len(names)) float32. Neighbouring float32 properties give a view, at no cost."""
    types, offsets = zip(*(rows.dtype.fields[name][:2] for name in names), strict=True)  # type: ignore[index]
    if all(dtype == np.float32 for dtype in types):
        if offsets == tuple(range(offsets[0], offsets[0] + 4 * len(names), 4)):
            return rows.getfield(np.dtype(("<f4", (len(names),))), offsets[0])
        if rows.itemsize % 4 == 0 and all(offset % 4 == 0 for offset in offsets):
            return rows.view("<f4").reshape(len(rows), -1).take(np.array(offsets) // 4, axis=1)
    return rows[list(names)].astype([(name, "f4") for name in names]).view("f4").reshape(len(rows), -1)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{index}" for index in range(count)]


def _parse_header(file: BinaryIO) -> Header:
    if file.readline(16).strip() != b"ply":
        raise InputError("it is not a PLY file: it does not begin with 'ply'")
    header, element = Header(), None
    while (line := file.readline(MAX_HEADER_BYTES)) and file.tell() <= MAX_HEADER_BYTES:
        match line.decode(errors="replace").split():
            case ["end_header"] if header.encoding:
                return header
            case ["format", encoding, _] if encoding in _BYTE_ORDERS:
                header.encoding = encoding
            case ["comment" | "obj_info", *words]:
                header.comments.append(" ".join(words))
            case ["element", name, count] if count.isdecimal() and name not in header.elements:
                element = header.elements[name] = Element(int(count))
            case ["property", "list", _, _, _] if element:
                element.has_lists = True
            case ["property", kind, name] if element and kind in _TYPES:
                element.properties.append((name, _TYPES[kind]))
            case [_, *_] if line.endswith(b"\n"):
                raise InputError(f"its PLY header has a line that makes no sense: {line[:60].strip()!r}")
    raise InputError("it is truncated or damaged: its PLY header does not end")


def _read_rows(file: BinaryIO, element: Element, encoding: str) -> np.ndarray:
    dtype = np.dtype(element.properties).newbyteorder(_BYTE_ORDERS[encoding])
    check_limit(element.count, MAX_GAUSSIANS, "rows")
    check_limit(element.count * dtype.itemsize, MAX_DECODED_BYTES, "bytes")
    held = os.fstat(file.fileno()).st_size - file.tell()
    if encoding != "ascii":
        check_holds(held, element.count * dtype.itemsize)
        rows = np.fromfile(file, dtype, element.count)
        return rows.astype(dtype.newbyteorder("<"), copy=False)
    check_holds(held, element.count * len(element.properties))
    rows, done = np.empty(element.count, dtype), 0
    if held > _LONG_TEXT:
        from .decimals import read_plain_rows

        done = read_plain_rows(file, rows)
    lines = itertools.islice(filter(bytes.strip, file), element.count - done)
    try:
        with quietly():
            rest = np.loadtxt(lines, dtype, ndmin=1)
    except ValueError as error:
        fault = str(error).partition(";")[0] + (f", after {done:,} good rows" if done else "")
        raise InputError(f"it is truncated or damaged: {fault}") from error
    if done + len(rest) < element.count:
        raise InputError(
            f"it is truncated: its header claims {element.count:,} rows, and it holds {done + len(rest):,}"
        )
    rows[done:] = rest
    return rows


def _refuse_further_rows(file: BinaryIO, rows: np.ndarray, encoding: str) -> None:
    """A header that counts too few rows, or lists too few properties, would lose the rest in silence."""
    if encoding == "ascii":
        further = sum(len(line.split()) == len(rows.dtype.names or ()) for line in file)
    else:
        further = (os.fstat(file.fileno()).st_size - file.tell()) // rows.itemsize
    if further:
        raise InputError(
            f"its header counts {len(rows):,} rows, and it holds data for {len(rows) + further:,}: "
            "correct the header, or export it again"
        )
