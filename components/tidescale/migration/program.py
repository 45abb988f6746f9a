"""Writes an import as a Pulumi program."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tidescale.migration import comments
from tidescale.migration.assignments import ImportedScaler
from tidescale.migration.conversion import Imported
from tidescale.migration.plain_data import schedule_fields, schedule_names, target_fields
from tidescale.schedule import Schedule
from tidescale.schedule.durations import format_duration


def program(imported: Imported, folder: str | None = None) -> str:
    """With a folder, the program reads `schedule_files` from there. It is ASCII, so any encoding keeps it whole."""
    blocks = [comments.header(imported.notes)]
    if imported.scalers:
        has_rules = folder is None and any(scaler.schedule.rules for scaler in imported.scalers)
        has_recipes = any(target.recipe for scaler in imported.scalers for target in scaler.targets)
        used = f"{'Recipe, ' * has_recipes}{'Rule, ' * has_rules}Schedule, ScheduledScaler, Target"
        blocks.append([f"from tidescale import {used}"])
    names = schedule_names(imported)
    for scaler in imported.scalers:
        name = names[scaler.schedule]
        variable = f"{'' if name[0].isalpha() else '_'}{name}_schedule".replace("-", "_")
        if name == scaler.name:
            path = f"{folder}/{name}.yaml"
            made = _schedule(scaler.schedule) if folder is None else _Expr("Schedule.from_file", {"": path})
            blocks.append(list(_lines(made, "", f"{variable} = ", "")))
        blocks.append([*comments.origin(scaler), *_lines(_scaler(scaler, variable), "", "", "")])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


@dataclass(frozen=True)
class _Expr:
    function: str
    arguments: dict[str, Any] | None
    """The key of a positional one is empty. None makes it a variable."""


def _schedule(schedule: Schedule) -> _Expr:
    fields = schedule_fields(schedule)
    if schedule.rules:
        fields["rules"] = [_Expr("Rule", rule) for rule in fields["rules"]]
    return _Expr("Schedule", fields)


def _scaler(scaler: ImportedScaler, variable: str) -> _Expr:
    grace = {"grace": format_duration(scaler.grace)} if scaler.grace else {}
    fields = map(target_fields, scaler.targets)
    targets = [_Expr("Target", one | _recipe(one)) for one in fields]
    return _Expr("ScheduledScaler", {"": scaler.name, "schedule": _Expr(variable, None), "targets": targets, **grace})


def _recipe(target: dict[str, Any]) -> dict[str, _Expr]:
    return {"recipe": _Expr("Recipe", target["recipe"])} if "recipe" in target else {}


def _parts(value: object) -> tuple[str, list[tuple[str, object]], str]:
    """What opens a value, each of its items with the text before it, and what closes it."""
    if isinstance(value, _Expr):
        if value.arguments is None:
            return value.function, [], ""
        return f"{value.function}(", [(key and f"{key}=", item) for key, item in value.arguments.items()], ")"
    if isinstance(value, list):
        return "[", [("", item) for item in value], "]"
    if isinstance(value, dict):
        return "{", [(f"{_flat(key)}: ", item) for key, item in value.items()], "}"
    literal = ascii(value)
    return f'"{literal[1:-1]}"' if isinstance(value, str) and '"' not in value else literal, [], ""


def _flat(value: object) -> str:
    opening, items, closing = _parts(value)
    return opening + ", ".join(before + _flat(item) for before, item in items) + closing


def _is_tall(value: object) -> bool:
    """Whether it holds several rules or targets, each of which gets a line."""
    if isinstance(value, list):
        return len(value) > 1 and isinstance(value[0], _Expr)
    return any(_is_tall(item) for _, item in _parts(value)[1])


def _lines(value: object, indent: str, before: str, after: str) -> Iterator[str]:
    opening, items, closing = _parts(value)
    if not items or (not _is_tall(value) and len(f"{indent}{before}{_flat(value)}{after}") <= comments.WIDTH):
        yield f"{indent}{before}{_flat(value)}{after}"
        return
    yield f"{indent}{before}{opening}"
    for key, item in items:
        yield from _lines(item, indent + "    ", key, ",")
    yield f"{indent}{closing}{after}"
