"""JSON files, and the `cfg_args` of Inria's trainer and its descendants."""

import ast
import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..limits import MAX_HEADER_BYTES, MAX_JSON_BYTES
from .faults import quietly, read_bounded, reading


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(read_bounded(path, MAX_JSON_BYTES))


def read_cfg_args(path: Path) -> dict[str, Any]:
    """The literal arguments of a printed `Namespace(...)`. The trainers run this file; we parse it."""
    with reading(path), quietly():
        text = read_bounded(path, MAX_HEADER_BYTES).decode("utf-8-sig", errors="replace")
        call = ast.parse(text.strip(), mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise InputError("it should hold one line of the form Namespace(name=value, ...)")
        options = {}
        for keyword in call.keywords:
            try:
                options[str(keyword.arg)] = ast.literal_eval(keyword.value)
            except ValueError:
                continue  # forks print paths, devices and infinities, none of which we need
        return options
