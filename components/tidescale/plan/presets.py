"""The schedules that a scaler offers teams by name."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tidescale.errors import InputError, Problem
from tidescale.inputs import shown, under

MOST_PRESETS = 50
_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")

_Read = TypeVar("_Read")


def read_presets(value: object, read_schedule: Callable[[Any], _Read]) -> dict[str, _Read]:
    """In the order of their names. Raises `InputError` with the problems of all of them."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f'must map names to schedules, as in {{"emea": schedule}}, not {shown(value)}.')
    if len(value) > MOST_PRESETS:
        raise InputError(f"has {len(value):,} schedules, and the limit is {MOST_PRESETS}. Allow custom_hours instead.")
    presets: dict[str, _Read] = {}
    taken: dict[str, str] = {}
    problems: list[Problem] = []
    for name, schedule in value.items():
        if not (isinstance(name, str) and _LABEL_VALUE.fullmatch(name)):
            fix = "Use up to 63 letters and digits, with '-', '_' or '.' between them."
            problems.append(Problem(f"{shown(name)} cannot be a label's value, so it cannot name a preset. {fix}"))
            continue
        if (first := taken.setdefault(name.lower(), name)) != name:
            problems.append(Problem(f"{name!r} and {first!r} differ only in case, and case is ignored. Rename one."))
        try:
            presets[name] = read_schedule(schedule)
        except InputError as error:
            problems += under((name,), error)
    if problems:
        raise InputError(problems)
    return dict(sorted(presets.items()))
