"""Files that `torch.save` wrote, read without torch: a zip of one pickle and raw buffers.

The pickle is read as data. Where it would import or call something, that is only written down.
"""

import math
import pickletools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from ..errors import InputError
from ..limits import MAX_DECODED_BYTES, MAX_NODES, MAX_PICKLE_BYTES, check_limit
from .archive import open_archive, read_member
from .faults import check_holds, quietly, reading

_FLOATS = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "BFloat16": "<u2"}
_STORAGES = {f"torch.{name}Storage": np.dtype(code) for name, code in _FLOATS.items()}
_LITERALS = {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "NONE", "BINUNICODE", "SHORT_BINUNICODE"}
_LITERALS |= {"BINSTRING", "SHORT_BINSTRING", "BINBYTES", "SHORT_BINBYTES"}
_SHORT_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


@dataclass(eq=False)
class _Call:
    """An object that the pickle would have built. Its `items` serve subclasses of dict."""

    function: Any = field(repr=False)
    arguments: Any = field(repr=False)
    items: dict[str, Any] = field(default_factory=dict, repr=False)


def checkpoint_sections(path: Path) -> set[str]:
    """The keys of the dictionary that was saved."""
    with reading(path), open_archive(path) as archive:
        return set(_read_index(archive)[1])


def read_tensors(path: Path, section: str | None = None) -> dict[str, np.ndarray]:
    """A state dict's floating-point tensors as float32: the whole file's, or those under `section`."""
    with reading(path), open_archive(path) as archive:
        folder, index = _read_index(archive)
        entries = index if section is None else _items(index[section])
        tensors, total = {}, 0
        for name, (storage, offset, shape, strides, *_) in _float_tensors(entries):
            member = folder + "data/" + storage[2]
            # Many tensors may name one storage, and it is read for each.
            total += archive.getinfo(member).file_size
            check_limit(total, MAX_DECODED_BYTES, "bytes of tensors")
            tensors[name] = _view(read_member(archive, member), _STORAGES[storage[1]], offset, shape, strides)
        return tensors


def _read_index(archive: ZipFile) -> tuple[str, dict[str, Any]]:
    name = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
    if name is None:
        raise InputError("it is not a PyTorch checkpoint: the archive has no data.pkl")
    content = read_member(archive, name, MAX_PICKLE_BYTES).tobytes()
    with quietly():
        return name.removesuffix("data.pkl"), _items(_parse_pickle(content))


def _items(value: Any) -> dict[str, Any]:
    if isinstance(value, _Call):
        return value.items
    return value if isinstance(value, dict) else {}


def _float_tensors(entries: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for name, value in entries.items():
        if isinstance(value, _Call) and value.function == "torch._utils._rebuild_parameter":
            value = value.arguments[0]
        is_tensor = isinstance(value, _Call) and value.function == "torch._utils._rebuild_tensor_v2"
        if is_tensor and value.arguments[0][1] in _STORAGES:
            yield name, value.arguments


def _view(
    content: np.ndarray, dtype: np.dtype, offset: int, shape: list[int], strides: list[int]
) -> np.ndarray:
    shape = [int(side) for side in shape]
    if math.prod(shape) == 0:
        return np.empty(shape, np.float32)
    check_holds(len(content), math.prod(shape) * dtype.itemsize)
    # The constructor refuses an offset or strides that reach outside the buffer.
    strides = [int(stride) * dtype.itemsize for stride in strides]
    array: np.ndarray = np.ndarray(shape, dtype, content, int(offset) * dtype.itemsize, strides)
    if dtype.kind == "u":  # bfloat16 is the upper half of a float32
        return (array.astype(np.uint32) << 16).view(np.float32)
    # A slice is copied, so that it does not keep its whole storage alive.
    return array.astype(np.float32, copy=array.nbytes < len(content))


def _parse_pickle(content: bytes) -> Any:
    """Globals become dotted names, sequences lists, and persistent ids stand for themselves.

    Only string keys are kept, so that nothing in the file is ever hashed or compared in depth.
    """
    stack: list[Any] = []
    outer: list[list[Any]] = []
    memo: dict[Any, Any] = {}
    for count, (opcode, argument, _) in enumerate(pickletools.genops(content)):
        check_limit(count, MAX_NODES, "values")
        match opcode.name:
            case name if name in _LITERALS:
                stack.append(argument)
            case "NEWTRUE" | "NEWFALSE":
                stack.append(opcode.name == "NEWTRUE")
            case "GLOBAL":
                stack.append(str(argument).replace(" ", "."))
            case "STACK_GLOBAL":
                stack[-2:] = [".".join(stack[-2:])]
            case "EMPTY_DICT":
                stack.append({})
            case "EMPTY_LIST" | "EMPTY_TUPLE" | "EMPTY_SET":
                stack.append([])
            case name if name in _SHORT_TUPLES:
                stack[-_SHORT_TUPLES[name] :] = [stack[-_SHORT_TUPLES[name] :]]
            case "MARK":
                outer.append(stack)
                stack = []
            case "TUPLE" | "FROZENSET":
                values, stack = stack, outer.pop()
                stack.append(values)
            case "APPENDS" | "ADDITEMS" | "SETITEMS":
                values, stack = stack, outer.pop()
                _fill(stack[-1], values)
            case "APPEND":
                _fill(stack[-2], [stack.pop()])
            case "SETITEM":
                _fill(stack[-3], [stack.pop(-2), stack.pop()])
            case "REDUCE" | "NEWOBJ":
                stack[-2:] = [_Call(stack[-2], stack[-1])]
            case "BUILD":
                stack.pop()
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "PROTO" | "FRAME" | "BINPERSID" | "STOP":
                pass
            case name:
                raise InputError(f"its pickle has an instruction that no checkpoint needs: {name}")
    return stack.pop()


def _fill(container: Any, values: list[Any]) -> None:
    if isinstance(container, list):
        container.extend(values)
    else:
        items = container.items if isinstance(container, _Call) else container
        pairs = zip(values[::2], values[1::2], strict=False)
        items.update((key, value) for key, value in pairs if isinstance(key, str))
