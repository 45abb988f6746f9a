"""The JSON Schema of a scalers file, for editors.

pydantic's own schema describes a field after it is read, such as `days` as a list. This one describes what may be
typed. It knows the keys and their shapes, and leaves the values to `tidescale check`.
"""

import ast
import inspect
import json
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel

from tidescale.plan.recipe import Recipe
from tidescale.plan.target import Target
from tidescale.scalers_file.model import Contents, ScalerEntry
from tidescale.schedule import Bounds, Rule, Schedule

Schema = dict[str, Any]

_MODELS: tuple[type[BaseModel], ...] = (ScalerEntry, Schedule, Rule, Bounds, Target, Recipe)


def _ref(model: type[BaseModel]) -> Schema:
    return {"$ref": f"#/definitions/{model.__name__}"}


def _any_of(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def _words(words: Sequence[str]) -> list[Schema]:
    """An editor offers the first, and the second lets any letter case pass."""
    cases = ("".join(f"[{letter.upper()}{letter}]" for letter in word) for word in words)
    return [{"enum": list(words)}, {"type": "string", "pattern": rf"^\s*({'|'.join(cases)})\s*$"}]


# An editor takes the namespace `123` for a number, and tidescale keeps it as text.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_TEXTS = _any_of(_TEXT, {"type": "array", "items": _TEXT})
_FLAG = _any_of({"type": "boolean"}, _words(["true", "false"])[1])
_NUMBER: Schema = {"type": ["number", "string"]}
_DURATION: Schema = {"type": "string", "examples": ["15m", "1h30m"]}
_NUMERIC_TEXT: Schema = {"type": "string", "pattern": r"^\s*[0-9.]"}
_REPLICAS = _any_of({"type": "integer", "minimum": 0}, *_words(["original"]), _NUMERIC_TEXT, _ref(Bounds))
_SELECTOR = _any_of(_TEXT, {"type": "object"})
_SCHEDULE = _any_of(_ref(Schedule), {"type": "string"})
_ZONE: Schema = {"type": "string", "examples": ["UTC", "Europe/Berlin", "America/New_York", "Asia/Tokyo"]}

_BY_TYPE: dict[object, Schema] = {str: _TEXT, bool: _FLAG, int: _NUMBER, timedelta: _DURATION, Schedule: _SCHEDULE}
# The fields that take more, or less, than their types say.
_BY_FIELD: dict[tuple[type[BaseModel], str], Schema] = {
    (Contents, "scalers"): {"type": "array", "items": _ref(ScalerEntry), "minItems": 1},
    (ScalerEntry, "targets"): _any_of({"type": "array", "items": _ref(Target), "minItems": 1}, _ref(Target)),
    (ScalerEntry, "capacity"): _any_of(*_words(["off", "warn", "fail"])),
    (ScalerEntry, "ready_timeout"): _DURATION,
    (ScalerEntry, "grace"): _DURATION,
    (Schedule, "timezone"): _ZONE,
    (Schedule, "default"): _REPLICAS,
    (Rule, "timezone"): _ZONE,
    (Rule, "days"): _TEXTS | {"examples": ["mon-fri", "weekends"]},
    (Rule, "replicas"): _REPLICAS,
    (Bounds, "min"): _NUMBER,
    (Bounds, "max"): _NUMBER,
    (Target, "selector"): _SELECTOR,
    (Target, "namespace_selector"): _SELECTOR,
    (Target, "missed_runs"): _any_of(*_words(["run", "skip"])),
}


def schema_text() -> str:
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "tidescale scalers file",
        **_object(Contents),
        "definitions": {model.__name__: _object(model) for model in _MODELS},
    }
    return json.dumps(schema, indent=2) + "\n"


def _object(model: type[BaseModel]) -> Schema:
    properties, docstrings = {}, _docstrings(model)
    for name, field in model.model_fields.items():
        shape = _BY_FIELD.get((model, name)) or _shape(field.annotation)
        if not field.is_required():
            # A key without a value counts as left out.
            shape = _any_of(*shape.get("anyOf", [shape]), {"type": "null"}) | _examples(shape)
        if description := docstrings.get(name) or field.description:
            shape = {"description": description} | shape
        properties[name] = shape | ({"default": field.default} if isinstance(field.default, str | int) else {})
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _examples(shape: Schema) -> Schema:
    return {"examples": shape["examples"]} if "anyOf" in shape and "examples" in shape else {}


def _shape(annotation: Any) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        choices = [_shape(argument) for argument in arguments if argument is not NoneType]
        return choices[0] if len(choices) == 1 else _any_of(*choices)
    if origin is tuple:
        return _TEXTS if arguments[0] is str else {"type": "array", "items": _shape(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": True if arguments[1] is Any else _shape(arguments[1])}
    return _BY_TYPE.get(annotation) or _ref(_MODELS[_MODELS.index(annotation)])


def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    """pydantic can collect these too, but would read the source at every start of every command."""
    found = {}
    (definition,) = ast.parse(inspect.getsource(model)).body
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = " ".join(text.split())
    return found
