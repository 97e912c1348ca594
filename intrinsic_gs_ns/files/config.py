"""JSON, YAML and `cfg_args` as plain data. The Python that trainers write into them is never run."""

import ast
import json
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import yaml

from ..errors import InputError
from ..limits import MAX_HEADER_BYTES, MAX_JSON_BYTES, MAX_NESTING, MAX_NODES, check_limit
from .faults import quietly, read_bounded, reading

CLASS_KEY = "__class__"
"""Where a tagged mapping keeps the name of its class."""


def read_json(path: Path) -> Any:
    """File names in another encoding than UTF-8 keep their bytes."""
    with reading(path):
        content = read_bounded(path, MAX_JSON_BYTES)
        return json.loads(content.decode(json.detect_encoding(content), "surrogateescape"))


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


def read_config(path: Path) -> dict[str, Any]:
    with reading(path):
        try:
            config = yaml.load(read_bounded(path, MAX_HEADER_BYTES), _InertLoader)
        except yaml.YAMLError as error:
            raise InputError(f"it is not valid YAML: {error}") from error
        if not isinstance(config, dict):
            raise InputError("it should hold a YAML mapping of options")
        return config


class _InertLoader(yaml.SafeLoader):
    """Bounds the nesting, and the size that aliases expand to, while the document is composed."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = 0
        self._nodes = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias, before = self.check_event(yaml.AliasEvent), self._nodes
        self._depth += 1
        check_limit(self._depth, MAX_NESTING, "levels of nesting")
        node = super().compose_node(parent, index)
        self._depth -= 1
        self._nodes += self._sizes.get(id(node), MAX_NODES) if is_alias else 1
        check_limit(self._nodes, MAX_NODES, "values with its aliases expanded")
        self._sizes.setdefault(id(node), self._nodes - before)
        return node


def _construct_plain(loader: yaml.SafeLoader, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {**loader.construct_mapping(node, deep=True), CLASS_KEY: tag}
    if isinstance(node, yaml.SequenceNode):
        items = loader.construct_sequence(node, deep=True)
        if not tag.endswith("Path"):
            return items
        return (PureWindowsPath if "Windows" in tag else PurePosixPath)(*items).as_posix() if items else ""
    return node.value or tag


_InertLoader.add_multi_constructor("tag:yaml.org,2002:python/", _construct_plain)
