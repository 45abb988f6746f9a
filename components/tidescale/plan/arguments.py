"""Reads each argument of a scaler, from a program or from a scalers file, into its stored form."""

import os
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from tidescale.errors import InputError, Problem
from tidescale.inputs import DNS_LABEL, DNS_NAME, shown, under
from tidescale.plan.labels import RECORDS_NAMESPACE
from tidescale.plan.presets import read_presets
from tidescale.plan.target import Target, read_flag, stored_target
from tidescale.schedule import Schedule, parse_duration
from tidescale.schedule.durations import format_duration
from tidescale.schedule.replicas import read_replicas

_Read = TypeVar("_Read")


def stored_schedule(value: object) -> dict[str, Any]:
    if isinstance(value, str | os.PathLike):
        raise InputError("must be a Schedule or a mapping, not text. To read a file, pass Schedule.from_file(path).")
    return Schedule.model_validate(value).model_dump(mode="json", exclude_none=True)


def read_targets(value: object, read_target: Callable[[object], _Read]) -> list[_Read]:
    entries = [value] if isinstance(value, Target | Mapping) else value
    if not isinstance(entries, list | tuple):
        raise InputError(f'must be a list such as [{{"namespace": "staging", "name": "*"}}], not {shown(value)}.')
    if not entries:
        raise InputError("is empty. Give at least one target, or remove the scaler to release its workloads.")
    targets = []
    problems: list[Problem] = []
    for index, entry in enumerate(entries):
        try:
            targets.append(read_target(entry))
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


READERS: dict[str, Callable[[object], object]] = {
    "schedule": stored_schedule,
    # Off is stored as nothing, so that a stack from before these two has no change to make.
    "presets": lambda value: read_presets(value, stored_schedule) or None,
    "custom_hours": lambda value: read_flag(value) or None,
    "targets": lambda value: read_targets(value, stored_target),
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
