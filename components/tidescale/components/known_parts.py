"""Keeps the known parts of a schedule or of targets in sight in a preview, for the policies.

An argument is checked as a whole, so one field that is not known yet would make all of it unknown.
"""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

import pulumi

from tidescale.errors import InputError
from tidescale.plan.arguments import stored_schedule
from tidescale.plan.presets import read_presets
from tidescale.plan.target import WHERE, Target, is_pending, stored_target
from tidescale.resources.pulumi_internals import await_value, is_known

_Outline = Callable[[Any, Any], object]
"""From the parts of an argument, and what stands for an unknown value, to its stored form."""


def schedule_in_part(given: object, whole: object) -> object:
    """An input like `whole`, the checked argument. It shows a schedule of which only some counts are unknown."""
    return _in_part(given, whole, _schedule)


def presets_in_part(given: object, whole: object) -> object:
    """Likewise for each preset."""
    return _in_part(given, whole, _presets)


def targets_in_part(given: object, whole: object) -> object:
    """Likewise, it shows each target whose place is known."""
    return _in_part(given, whole, _targets)


def _in_part(given: object, whole: object, outline: _Outline) -> object:
    async def settle(checked: pulumi.Output[Any]) -> object:
        if await is_known(checked):
            return checked
        try:
            return outline(await _parts(given), checked)
        except InputError:  # the update will say why
            return checked

    if isinstance(whole, pulumi.Output) and pulumi.runtime.is_dry_run():
        return asyncio.ensure_future(settle(whole))
    return whole


async def _parts(value: object) -> object:
    """With its value in place of each Output that is known. A secret stays one, as it would lose its mark."""
    if isinstance(value, pulumi.Output):
        is_plain = await is_known(value) and not await value.is_secret()
        return await _parts(await await_value(value)) if is_plain else value
    if isinstance(value, Target | Mapping):
        return {key: await _parts(inner) for key, inner in dict(value).items()}
    if isinstance(value, list | tuple):
        return [await _parts(inner) for inner in value]
    return value


def _schedule(parts: Any, unknown: object) -> object:
    def counted(fields: Any, key: str) -> Any:
        return {**fields, key: 0} if isinstance(fields, dict) and is_pending(fields.get(key)) else fields

    rules = parts.get("rules", []) if isinstance(parts, dict) else None
    if not isinstance(rules, list):
        return unknown
    filled = [counted(rule, "replicas") for rule in rules]
    if is_pending(known := counted(parts, "default") | {"rules": filled}):
        return unknown
    stored = stored_schedule(known)
    for rule, given, used in zip(stored.get("rules", ()), rules, filled, strict=True):
        if used is not given:
            rule["replicas"] = unknown
    return stored | {"default": unknown} if is_pending(parts.get("default")) else stored


def _presets(parts: Any, unknown: object) -> object:
    return read_presets(parts, lambda one: _schedule(one, unknown)) if isinstance(parts, dict) else unknown


def _targets(parts: Any, unknown: object) -> object:
    entries = [parts] if isinstance(parts, dict) else parts
    return [_target(entry, unknown) for entry in entries] if isinstance(entries, list) else unknown


def _target(parts: Any, unknown: object) -> object:
    if not isinstance(parts, dict) or is_pending([parts.get(key) for key in WHERE]):
        return unknown
    pending = {key: unknown for key, value in parts.items() if is_pending(value)}
    known = {key: value for key, value in parts.items() if key not in pending and value is not None}
    if "name" in known or "selector" in known:
        return stored_target(known) | pending
    return {key: value for key, value in stored_target(known | {"name": "*"}).items() if key != "name"} | pending
