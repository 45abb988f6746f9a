"""JSON pointers (RFC 6901), and the merge patch between two objects. Nothing here changes its arguments."""

import re
from typing import Any

Json = dict[str, Any]
"""An object as the API has it, or a part of one."""

POINTER = re.compile(r"(/([^/~]|~[01])+){2,20}")
EACH = "*"


def keys_of(pointer: str) -> tuple[str, ...]:
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])


def value_at(document: object, pointer: str) -> Any:
    """None where there is nothing. To the API server, a null is nothing too."""
    return _walk(document, keys_of(pointer))


def total_at(document: object, pointer: str) -> int | None:
    """The number there, or the sum of those that a `*` for each item of a list reaches."""
    head, each, rest = pointer.partition(f"/{EACH}/")
    found = value_at(document, head)
    if each:
        return sum(total_at(item, f"/{rest}") or 0 for item in found) if isinstance(found, list) else None
    return found if type(found) is int else None


def depth_reached(document: object, pointer: str) -> int:
    """How many of the pointer's keys exist."""
    keys = keys_of(pointer)
    return sum(_walk(document, keys[: depth + 1]) is not None for depth in range(len(keys)))


def with_value(document: Json, pointer: str, value: object, kept: int | None = None) -> Json:
    """None removes the field, and with it those parents below the depth `kept` that it leaves empty.

    Raises `ValueError` if the pointer leads through something that is no mapping, or past the end of a list.
    """
    keys = keys_of(pointer)

    def changed(node: Any, depth: int) -> Any:
        if depth == len(keys):
            return value
        key = keys[depth]
        if isinstance(node, list) and _walk(node, (key,)) is not None:
            if (item := changed(node[int(key)], depth + 1)) is not None:
                return [*node[: int(key)], item, *node[int(key) + 1 :]]
        elif node is None and value is None:
            return None
        elif isinstance(node, dict) or (node is None and not key.isdecimal()):
            fields = {name: one for name, one in (node or {}).items() if name != key}
            if (inner := changed((node or {}).get(key), depth + 1)) is not None:
                fields[key] = inner
            return None if not fields and kept is not None and depth > kept else fields
        raise ValueError(f"the field {pointer} cannot be set in it. Compare the recipe with `kubectl get -o yaml`.")

    result: Json = changed(document, 0)
    return result


def is_same(one: object, other: object) -> bool:
    """Python takes True for 1."""
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def merge_patch(old: Json, new: Json) -> Json:
    patch: Json = dict.fromkeys(key for key in old if key not in new)
    for key, value in new.items():
        if not is_same(before := old.get(key), value):
            patch[key] = merge_patch(before, value) if isinstance(before, dict) and isinstance(value, dict) else value
    return patch


def _walk(node: object, keys: tuple[str, ...]) -> object:
    for key in keys:
        if isinstance(node, list):
            node = node[int(key)] if key.isdecimal() and int(key) < len(node) else None
        else:
            node = node.get(key) if isinstance(node, dict) else None
    return node
