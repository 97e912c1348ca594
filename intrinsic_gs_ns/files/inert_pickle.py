"""Reads a pickle as data. Where the pickle would import or call something, that is only written down."""

import pickletools
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..limits import MAX_NODES, check_limit

_LITERALS = {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "NONE", "BINUNICODE", "SHORT_BINUNICODE"}
_LITERALS |= {"BINSTRING", "SHORT_BINSTRING", "BINBYTES", "SHORT_BINBYTES"}
_SHORT_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


@dataclass(eq=False)
class Call:
    """An object that the pickle would have built. Its `items` serve subclasses of dict."""

    function: Any = field(repr=False)
    arguments: Any = field(repr=False)
    items: dict[str, Any] = field(default_factory=dict, repr=False)


def parse_pickle(content: bytes) -> Any:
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
                stack[-2:] = [Call(stack[-2], stack[-1])]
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
        items = container.items if isinstance(container, Call) else container
        pairs = zip(values[::2], values[1::2], strict=False)
        items.update((key, value) for key, value in pairs if isinstance(key, str))
