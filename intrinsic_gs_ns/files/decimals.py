"""Long tables of numbers in text. numpy's parser takes five times as long, and uses one core."""

from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from ..threads import kernel, map_threads, thread_count

_BLOCK_BYTES = 2**22
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(309)])
# A mantissa below this can take one more digit in 63 bits.
_ROOM = 9 * 10**17
_SPACE, _NEWLINE, _PLUS, _MINUS, _POINT, _ZERO, _E = b" \n+-.0e"
_LOWER_CASE = 32


def read_plain_rows(file: BinaryIO, rows: np.ndarray) -> int:
    """Fill structured `rows`, one from each line, and return how many were filled.

    It stops before the first block of lines that it cannot take whole, and leaves the file there for a
    parser that can name the fault. A double of more than 15 digits may be off by its last bit.
    """
    done = 0
    while done < len(rows):
        start = file.tell()
        blocks = [file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES) for _ in range(2 * thread_count())]
        for block, parsed in zip(blocks, map_threads(partial(_parse, rows.dtype), blocks), strict=True):
            if parsed is None or not 0 < len(parsed) <= len(rows) - done:
                file.seek(start)
                return done
            rows[done : done + len(parsed)] = parsed
            start, done = start + len(block), done + len(parsed)
    return done


def _parse(layout: np.dtype, block: bytes) -> np.ndarray | None:
    text, names = np.frombuffer(block + b"\n", np.uint8), layout.names or ()
    # A value takes two bytes at least. Pages that are never written cost nothing.
    table = np.empty((len(text) // (2 * len(names)) + 1, len(names)))
    if (count := _parse_table(text, table)) < 0:
        return None
    table = table[:count]
    with np.errstate(all="ignore"):
        rows = unstructured_to_structured(table, layout)
    integers = [(index, name) for index, name in enumerate(names) if layout[name].kind != "f"]
    is_exact = all(
        (rows[n] == table[:, i]).all() and (np.abs(table[:, i]) < 2**53).all() for i, n in integers
    )
    return rows if is_exact else None


@kernel
def _parse_table(text: np.ndarray, table: np.ndarray) -> int:
    """Fill a row from each line of text that ends in a line break. Gives their count, or -1 at a fault."""
    one, place, row, column = np.uint64(1), np.uint64(0), 0, 0
    while place < len(text):
        if text[place] <= _SPACE:
            if text[place] == _NEWLINE and column:
                if column != table.shape[1]:
                    return -1
                row, column = row + 1, 0
            place += one
            continue
        sign, first = _sign(text, place)
        place, mantissa, exponent = _digits(text, first, 0)
        if text[place] == _POINT:
            first, point = first + one, place + one
            place, mantissa, dropped = _digits(text, point, mantissa)
            exponent += dropped - np.int64(place - point)
        if place > first and text[place] | _LOWER_CASE == _E:
            direction, first = _sign(text, place + one)
            place, power, _ = _digits(text, first, 0)
            exponent += direction * power
        if abs(exponent) >= len(_POWERS) or column == table.shape[1]:
            return -1
        if place > first:
            value = mantissa * _POWERS[exponent] if exponent > 0 else mantissa / _POWERS[-exponent]
        else:
            word = 0
            while text[place] > _SPACE and word < 2**16:
                word, place = word << 8 | text[place] | _LOWER_CASE, place + one
            if word != 0x696E66 and word != 0x6E616E:  # "inf" and "nan"
                return -1
            value = np.inf if word == 0x696E66 else np.nan
        if text[place] > _SPACE:
            return -1
        table[row, column] = sign * value
        column += 1
    return row


@kernel
def _sign(text: np.ndarray, place: Any) -> tuple[int, Any]:
    """1 or -1, and the place after any sign."""
    return 1 - 2 * (text[place] == _MINUS), place + np.uint64(
        (text[place] == _MINUS) | (text[place] == _PLUS)
    )


@kernel
def _digits(text: np.ndarray, place: Any, number: Any) -> tuple[Any, Any, Any]:
    """Append a run of digits to a number. Gives the place after it, the number, and how many did not fit."""
    dropped = 0
    while _ZERO <= text[place] <= _ZERO + 9:
        if number < _ROOM:
            number = 10 * number + (np.int64(text[place]) - _ZERO)
        else:
            dropped += 1
        place += np.uint64(1)
    return place, number, dropped
