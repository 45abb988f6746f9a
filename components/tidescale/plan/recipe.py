"""How a kind without a usable `/scale` is counted, put to sleep and judged ready."""

import json
import re
from collections.abc import Mapping
from itertools import combinations
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from tidescale.inputs import InputModel, shown
from tidescale.plan.labels import PREFIX
from tidescale.plan.pointers import EACH, POINTER, keys_of

_MOST_FIELDS, _LONGEST = 20, 8000
_CONDITION = re.compile(r"[A-Z][A-Za-z0-9./_-]{0,315}")


def _pointer(written: object) -> str:
    if isinstance(written, str) and POINTER.fullmatch(written.strip()):
        return written.strip()
    raise ValueError(
        f"{shown(written)} is not a JSON pointer to a field. Write /spec/size, with ~1 for a slash inside a key."
    )


def _writable(written: object) -> str:
    top, second, *rest = keys = keys_of(pointer := _pointer(written))
    if top == "status":
        raise ValueError(f"{shown(pointer)} is written by the controller. Point to a field of the spec.")
    if top == "metadata" and (second not in ("labels", "annotations") or len(rest) != 1 or rest[0].startswith(PREFIX)):
        raise ValueError(
            f"{shown(pointer)} cannot be written. In the metadata, point to one label or annotation that is not "
            "tidescale's, with ~1 for a slash inside its key: /metadata/annotations/example.com~1paused."
        )
    if EACH in keys or "-" in keys:
        raise ValueError(f"{shown(pointer)} must name one item of a list, by its index.")
    return pointer


def _plain(value: object) -> Any:
    """Pulumi turns whole numbers into floats."""
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _plain(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and value - value == 0):
        return value
    raise ValueError(f"{shown(value)} is not a JSON value. Give text, a number, true, false, a list or a mapping.")


def _fields(written: object, example: str) -> Mapping[Any, Any]:
    if not isinstance(written, Mapping) or not 0 < len(written) <= _MOST_FIELDS:
        raise ValueError(f"must map 1 to {_MOST_FIELDS} JSON pointers to values, as in {example}.")
    return written


def _count(written: object) -> str | None:
    if written is not None and _writable(written).startswith("/metadata/"):
        raise ValueError("must point to a number, and labels and annotations are text. Use `sleep` for those.")
    return None if written is None else _writable(written)


def _sleep(written: object) -> dict[str, Any] | None:
    if written is None:
        return None
    fields = {_writable(key): _plain(value) for key, value in _fields(written, '{"/spec/paused": True}').items()}
    for pointer, value in fields.items():
        if pointer.startswith("/metadata/") and not isinstance(value, str | None):
            raise ValueError(f"{shown(pointer)} takes text, not {shown(value)}. Put the value in quotes.")
    return dict(sorted(fields.items()))


def _ready(written: object) -> str | dict[str, Any] | None:
    if written is None:
        return None
    if isinstance(written, str):
        return written.strip() if _CONDITION.fullmatch(written.strip()) else _pointer(written)
    return {_pointer(key): _plain(value) for key, value in _fields(written, '{"/status/phase": "Running"}').items()}


class Recipe(InputModel):
    """For `Target(recipe=...)`. Each field is named by a JSON pointer, such as `/spec/size`."""

    count: Annotated[str | None, BeforeValidator(_count)] = None
    """The field that holds the count."""
    sleep: Annotated[dict[str, Any] | None, BeforeValidator(_sleep)] = None
    """The values that put it to sleep; None removes a field. Beside a `count`, they take the place of a count of 0."""
    ready: Annotated[str | dict[str, Any] | None, BeforeValidator(_ready)] = None
    """A condition's type; a pointer to a boolean or to the number of ready pods; or pointers and their values."""

    @model_validator(mode="after")
    def _says_how(self) -> Self:
        if not self.pointers:
            raise ValueError('a recipe needs count="/spec/size" or sleep={"/spec/paused": True}.')
        for one, other in combinations(sorted(self.pointers), 2):
            if f"{other}/".startswith(f"{one}/"):
                raise ValueError(f"{shown(one)} and {shown(other)} overlap. Keep one of them.")
        if len(self.as_text()) > _LONGEST:
            raise ValueError(f"a recipe may have {_LONGEST:,} characters as JSON. Point to smaller fields.")
        return self

    @property
    def pointers(self) -> tuple[str, ...]:
        """The fields that it writes."""
        return (*(self.sleep or ()), *([self.count] if self.count else ()))

    def writes_as(self, other: "Recipe | None") -> bool:
        return other is not None and (self.count, json.dumps(self.sleep)) == (other.count, json.dumps(other.sleep))

    def as_text(self) -> str:
        return json.dumps({key: value for key, value in self if value is not None}, separators=(",", ":"))

    def __hash__(self) -> int:
        return hash(self.pointers)
