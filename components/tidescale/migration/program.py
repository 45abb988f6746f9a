"""Writes an import as a Pulumi program, as schedule files and as data."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML

from tidescale.errors import printable
from tidescale.inputs import listed
from tidescale.migration.assignments import ImportedScaler
from tidescale.migration.conversion import Imported
from tidescale.migration.notes import Note, NoteKind
from tidescale.schedule import Schedule
from tidescale.schedule.durations import format_duration

_WIDTH = 120
_MOST_SOURCES = 8
_HEADINGS = {
    NoteKind.NOT_CARRIED_OVER: "Not carried over:",
    NoteKind.TO_DO: "To do when you switch:",
    NoteKind.DIFFERS: "Behaves differently, or needs a look:",
    NoteKind.NO_EFFECT: "Left out, as it had no effect:",
    NoteKind.PASSED_OVER: "Passed over:",
}


def program(imported: Imported, folder: str | None = None) -> str:
    """With a folder, the program reads `schedule_files` from there. It is ASCII, so any encoding keeps it whole."""
    blocks = [["# Written by `tidescale import`.", *(["#"] if imported.notes else [])]]
    blocks[0] += [f"# {line}".rstrip() for line in report(imported.notes, _WIDTH - 2, ascii_only=True)]
    if imported.scalers:
        has_rules = folder is None and any(scaler.schedule.rules for scaler in imported.scalers)
        has_recipes = any(target.recipe for scaler in imported.scalers for target in scaler.targets)
        used = f"{'Recipe, ' * has_recipes}{'Rule, ' * has_rules}Schedule, ScheduledScaler, Target"
        blocks.append([f"from tidescale import {used}"])
    names = _schedule_names(imported)
    for scaler in imported.scalers:
        name = names[scaler.schedule]
        variable = f"{'' if name[0].isalpha() else '_'}{name}_schedule".replace("-", "_")
        if name == scaler.name:
            path = f"{folder}/{name}.yaml"
            made = _schedule(scaler.schedule) if folder is None else _Expr("Schedule.from_file", {"": path})
            blocks.append(list(_lines(made, "", f"{variable} = ", "")))
        origin = _wrapped(f"From {listed(scaler.sources, _MOST_SOURCES)}.", _WIDTH, "# ", "# ", ascii_only=True)
        blocks.append([*origin, *_lines(_scaler(scaler, variable), "", "", "")])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def schedule_files(imported: Imported) -> dict[str, str]:
    """The text of each, by its file's name."""
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    files = {}
    for schedule, name in _schedule_names(imported).items():
        text = io.StringIO()
        yaml.dump(_schedule_fields(schedule), text)
        files[f"{name}.yaml"] = text.getvalue()
    return files


def as_data(imported: Imported) -> dict[str, Any]:
    scalers = [
        {
            "name": scaler.name,
            "schedule": scaler.schedule.model_dump(mode="json", exclude_none=True),
            "targets": [target.model_dump(mode="json", exclude_defaults=True) for target in scaler.targets],
            "grace": format_duration(scaler.grace) if scaler.grace else None,
            "sources": scaler.sources,
        }
        for scaler in imported.scalers
    ]
    notes = [{"kind": note.kind, "subject": note.subject, "message": note.message} for note in imported.notes]
    return {"complete": imported.is_complete, "scalers": scalers, "notes": notes}


def report(notes: Sequence[Note], width: int = _WIDTH, *, ascii_only: bool = False) -> list[str]:
    """The notes under their headings. What is said of several objects is said once."""
    lines: list[str] = []
    for kind, heading in _HEADINGS.items():
        subjects: dict[str, list[str]] = {}
        for note in notes:
            if note.kind is kind:
                subjects.setdefault(note.message, []).append(note.subject)
        if subjects:
            lines += ["", heading] if lines else [heading]
        for message, about in subjects.items():
            lines += _wrapped(f"{', '.join(about)}: {message}", width, "- ", "  ", ascii_only)
    return lines


def _wrapped(text: str, width: int, first: str, rest: str, ascii_only: bool) -> list[str]:
    text = printable(text).encode("ascii" if ascii_only else "utf-8", "backslashreplace").decode()
    return textwrap.wrap(text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _schedule_names(imported: Imported) -> dict[Schedule, str]:
    names: dict[Schedule, str] = {}
    for scaler in imported.scalers:
        names.setdefault(scaler.schedule, scaler.name)
    return names


def _schedule_fields(schedule: Schedule) -> dict[str, Any]:
    fields = schedule.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    if schedule.rules:
        fields["rules"] = [_single(rule, "days") for rule in fields["rules"]]
    return fields


def _single(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Without the brackets around a list of one."""
    return {key: value[0] if key in keys and len(value) == 1 else value for key, value in fields.items()}


@dataclass(frozen=True)
class _Expr:
    function: str
    arguments: dict[str, Any] | None
    """The key of a positional one is empty. None makes it a variable."""


def _schedule(schedule: Schedule) -> _Expr:
    fields = _schedule_fields(schedule)
    if schedule.rules:
        fields["rules"] = [_Expr("Rule", rule) for rule in fields["rules"]]
    return _Expr("Schedule", fields)


def _scaler(scaler: ImportedScaler, variable: str) -> _Expr:
    grace = {"grace": format_duration(scaler.grace)} if scaler.grace else {}
    fields = (target.model_dump(mode="json", exclude_defaults=True) for target in scaler.targets)
    targets = [_Expr("Target", _single(one, "kind", "exclude") | _recipe(one)) for one in fields]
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
    if not items or (not _is_tall(value) and len(f"{indent}{before}{_flat(value)}{after}") <= _WIDTH):
        yield f"{indent}{before}{_flat(value)}{after}"
        return
    yield f"{indent}{before}{opening}"
    for key, item in items:
        yield from _lines(item, indent + "    ", key, ",")
    yield f"{indent}{closing}{after}"
