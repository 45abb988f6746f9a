"""What the scalars of a scalers file mean. All stay the text that was typed, but for the values of a recipe."""

import re
from typing import Any

from tidescale.schedule.tree import Node

_BOOLEANS = {spell(word): word == "true" for word in ("true", "false") for spell in (str.lower, str.title, str.upper)}
_WHOLE = re.compile(r"[+-]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[+-]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][+-]?[0-9]+)?")


def values_of(node: Node, path: tuple[str | int, ...] = ()) -> Any:
    keys = tuple(step for step in path if isinstance(step, str))
    if keys in (("scalers", "schedule"), ("scalers", "presets")):
        # The very objects, so that a schedule with an anchor is read once.
        return node.value
    if isinstance(node.value, dict):
        return {key: values_of(child, (*path, key)) for key, (_, child) in node.children.items()}
    if isinstance(node.value, list):
        return [values_of(child, (*path, index)) for index, (_, child) in node.children.items()]
    if node.value is None or node.unquoted is None:
        return node.value
    # A recipe writes its values into an object, where `true` is not `"true"`.
    return _typed(node.value) if keys[:3] == ("scalers", "targets", "recipe") else node.unquoted


def _typed(text: str) -> bool | int | float | str:
    """As in YAML 1.2, where `on` and `no` are text."""
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _BOOLEANS.get(text, text)
