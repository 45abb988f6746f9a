"""Checks a component's arguments, at once or as soon as they are known, and gives them their stored form."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, TypeVar

import pulumi

from tidescale.errors import InputError, Problem, TidescaleError
from tidescale.inputs import DNS_LABEL, DNS_NAME, shown, under
from tidescale.plan.labels import RECORDS_NAMESPACE
from tidescale.plan.presets import read_presets
from tidescale.plan.target import Target, is_pending, read_flag, stored_target
from tidescale.schedule import Schedule, parse_duration
from tidescale.schedule.durations import format_duration
from tidescale.schedule.replicas import read_replicas
from tidescale.stack.state import Props

_Value = TypeVar("_Value")
_Result = TypeVar("_Result")


def checked_inputs(name: str, **arguments: object) -> Props:
    """Raises `InputError` with the problems of every argument that is known already."""
    inputs: Props = {}
    problems: list[Problem] = []
    for argument, value in arguments.items():
        try:
            inputs[argument] = _input(name, argument, value)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return inputs


def checked(read: Callable[[Sequence[Any]], Any], *values: object) -> Any:
    """The result of a check of several values: at once if they are known, and otherwise as an Output."""
    return _resolved(values).apply(plainly(read)) if is_pending(values) else read(values)


def plainly(read: Callable[[_Value], _Result]) -> Callable[[_Value], _Result]:
    """For a check inside `apply`, where Pulumi would bury a `ValueError` under three tracebacks."""

    def run(value: _Value) -> _Result:
        try:
            return read(value)
        except InputError as error:
            raise TidescaleError(str(error)) from None

    return run


def _input(name: str, argument: str, value: object) -> object:
    def read(known: object) -> object:
        try:
            return _READERS[argument](known)
        except InputError as error:
            problems = under((argument,), error)
            raise InputError(replace(problem, file=f"the scaler {name!r}") for problem in problems) from None

    return _resolved(value).apply(plainly(read)) if is_pending(value) else read(value)


def _resolved(value: object) -> pulumi.Output[Any]:
    """Pulumi looks for Outputs in lists and dicts only."""

    def plain(item: object) -> object:
        if isinstance(item, Target | Mapping):
            return {key: plain(inner) for key, inner in dict(item).items()}
        if isinstance(item, list | tuple):
            return [plain(inner) for inner in item]
        return item

    return pulumi.Output.from_input(plain(value)).apply(lambda found: _resolved(found) if is_pending(found) else found)


def stored_schedule(value: object) -> Props:
    if isinstance(value, str | os.PathLike):
        raise InputError("must be a Schedule or a mapping, not text. To read a file, pass Schedule.from_file(path).")
    return Schedule.model_validate(value).model_dump(mode="json", exclude_none=True)


def _targets(value: object) -> object:
    entries = [value] if isinstance(value, Target | Mapping) else value
    if not isinstance(entries, list | tuple):
        raise InputError(f'must be a list such as [Target(namespace="staging", name="*")], not {shown(value)}.')
    if not entries:
        raise InputError("is empty. Give at least one target, or remove the scaler to release its workloads.")
    targets = []
    problems: list[Problem] = []
    for index, entry in enumerate(entries):
        try:
            targets.append(stored_target(entry))
        except InputError as error:
            problems += under((index,), error)
    if problems:
        raise InputError(problems)
    return targets


def _order(value: Any) -> int:
    try:
        return Target(namespace="*", name="*", order=value).order
    except InputError as error:
        raise InputError(Problem(problem.message) for problem in error.problems) from None


def _duration(value: object) -> str:
    return format_duration(parse_duration(value) + timedelta(microseconds=999_999))


def read_dns_name(value: object) -> str | None:
    if value is not None and not (isinstance(value, str) and DNS_NAME.fullmatch(value)):
        raise InputError(f"{shown(value)} is not a name. Use lower-case letters, digits, '-' and '.'.")
    return value


def read_count(value: object) -> int | None:
    count = None if value is None else read_replicas(value)
    if count is not None and not isinstance(count, int):
        raise InputError(f"must be a plain count, not {shown(value)}. Put that in the schedule.")
    return count


def _correlation_id(value: object) -> str | None:
    if value is not None and not (isinstance(value, str) and value.isprintable() and 0 < len(value) <= 128):
        raise InputError(f"{shown(value)} is not an id. Give one line of up to 128 characters.")
    return value


def _capacity(value: object) -> str | None:
    """Off is stored as nothing. It is also what YAML 1.1 makes of the word in a Pulumi config file."""
    word = value.strip().lower() if isinstance(value, str) else value
    if word is None or word is False or word == "off":
        return None
    if word not in ("warn", "fail"):
        raise InputError(f'must be "off", "warn" or "fail", not {shown(value)}.')
    return str(word)


def _publish(value: object) -> str | None:
    """The namespace of its record. Pulumi config gives a switch as text."""
    word = value.strip() if isinstance(value, str) else value
    if word is None or str(word).lower() in ("true", "false"):
        return RECORDS_NAMESPACE if read_flag(word) else None
    if not (isinstance(word, str) and DNS_LABEL.fullmatch(word)):
        raise InputError(f"must be True, False or the name of a namespace for its record, not {shown(value)}.")
    return word


_READERS: dict[str, Callable[[object], object]] = {
    "schedule": stored_schedule,
    # Off is stored as nothing, so that a stack from before these two has no change to make.
    "presets": lambda value: read_presets(value, stored_schedule) or None,
    "custom_hours": lambda value: read_flag(value) or None,
    "targets": _targets,
    "order": _order,
    "ready_timeout": _duration,
    "headless_services": read_dns_name,
    "cluster_domain": read_dns_name,
    "replicas": read_count,
    "namespace": read_dns_name,
    "service_name": read_dns_name,
    "allow_volume_deletion": read_flag,
    "allow_zero": read_flag,
    "events": read_flag,
    "capacity": _capacity,
    "publish": _publish,
    "correlation_id": _correlation_id,
    "grace": lambda value: None if value is None else _duration(value),
}
