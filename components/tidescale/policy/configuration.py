"""Reads each policy's level and settings, in the format of Pulumi's `--policy-pack-config`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tidescale.errors import InputError, Problem
from tidescale.inputs import shown, suggestion, under
from tidescale.policy.catalogue import NOT_CHECKED, POLICIES, Level
from tidescale.policy.settings import AllSettings
from tidescale.schedule.document import load_file

LEVEL = "enforcementLevel"
_ALL = "all"
_LEVELS: dict[str, Level] = {
    "mandatory": "mandatory",
    "advisory": "advisory",
    "disabled": "disabled",
    # Pulumi's fourth level. A policy that has no remedy then blocks.
    "remediate": "mandatory",
}


def _usual_levels() -> dict[str, Level]:
    return {policy.name: policy.level for policy in POLICIES} | {NOT_CHECKED: "advisory"}


@dataclass(frozen=True)
class Configuration:
    levels: Mapping[str, Level] = field(default_factory=_usual_levels)
    settings: AllSettings = field(default_factory=AllSettings)


def read_configuration(given: object) -> Configuration:
    """Raises `InputError` with every problem. Pulumi itself would pass over a misspelt setting."""
    if not isinstance(given, Mapping):
        raise InputError(f'must be a mapping such as {{"flapping": "mandatory"}}, not {shown(given)}.')
    levels, settings = _usual_levels(), {}
    problems: list[Problem] = []
    for name, entry in sorted(given.items(), key=lambda item: item[0] != _ALL):
        known = [*levels, _ALL]
        if name not in known:
            fix = suggestion(name, known) or f" The policies are {', '.join(levels)}."
            problems.append(Problem(f"unknown policy.{fix}", (name,)))
            continue
        values = dict(entry) if isinstance(entry, Mapping) else {LEVEL: entry}
        if LEVEL in values:
            level = values.pop(LEVEL)
            if meant := _LEVELS.get(str(level).strip().lower()):
                levels |= dict.fromkeys(levels if name == _ALL else [name], meant)
            else:
                problems.append(
                    Problem(f"{shown(level)} is not a level. Write mandatory, advisory or disabled.", (name,))
                )
        if name in (_ALL, NOT_CHECKED):
            problems += (Problem(f"unknown key. The only key here is {LEVEL}.", (name, key)) for key in values)
            continue
        try:
            settings[name.replace("-", "_")] = type(AllSettings().of(name)).model_validate(values)
        except InputError as error:
            problems += under((name,), error)
    if problems:
        raise InputError(problems)
    return Configuration(levels, AllSettings.model_validate(settings))


def load_configuration(path: str) -> Configuration:
    """Each problem names its line."""
    try:
        document = load_file(path)
    except InputError as error:
        # Pulumi takes an empty file for the defaults.
        if error.problems[0].message.startswith("is empty"):
            return Configuration()
        raise InputError(
            replace(problem, message=problem.message.replace("schedule", "policy config")) for problem in error.problems
        ) from None
    problems = list(document.problems)
    try:
        found = read_configuration(document.data)
    except InputError as error:
        problems += map(document.locate, error.problems)
    if problems:
        raise InputError(sorted(problems, key=lambda problem: problem.line or 0))
    return found


def schema_of(policy: str) -> dict[str, dict[str, Any]]:
    """The JSON schema of each of a policy's settings."""
    properties = type(AllSettings().of(policy)).model_json_schema()["properties"]
    return {
        name: {key: value for key, value in schema.items() if key != "title" and value is not None}
        for name, schema in properties.items()
    }
