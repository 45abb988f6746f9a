"""Puts windows together as a schedule that reads well."""

from collections.abc import Iterable, Sequence

from tidescale.errors import printable
from tidescale.migration.week import WHOLE, WeekMask, Window, effort, windows
from tidescale.schedule import Replicas, Schedule


def rules_of(found: Iterable[Window], zone: str, replicas: Replicas, name: str = "") -> list[Window]:
    name = printable(name).strip()[:150]
    return [window | {"timezone": zone, "replicas": replicas} | ({"name": name} if name else {}) for window in found]


def either_way(week: WeekMask, zone: str, inside: Replicas, outside: Replicas) -> tuple[list[Window], Replicas]:
    """Rules and a default. The rules say when it is `inside` or when it is not, whichever is shorter."""
    one, other = windows(week), windows(WHOLE ^ week)
    if effort(one) <= effort(other):
        return rules_of(one, zone, inside), outside
    return rules_of(other, zone, outside), inside


def schedule_of(rules: list[Window], default: Replicas, skip: Sequence[str] = ()) -> Schedule:
    """Each rule has a name, and perhaps a zone. The first zone becomes the schedule's."""
    rules = [dict(rule) for rule in rules]
    while rules and rules[-1]["replicas"] == default:
        rules.pop()
    zone = next((rule["timezone"] for rule in rules if "timezone" in rule), "UTC")
    names: set[str] = set()
    for rule in rules:
        rule["name"] = unused(rule["name"], names, " ")
        if rule.get("timezone") == zone:
            del rule["timezone"]
    return Schedule.model_validate(
        {"timezone": zone, "default": default, "rules": rules} | ({"skip": skip} if skip else {})
    )


def unused(name: str, taken: set[str], joint: str) -> str:
    """The name, with a number after it if it is taken. Takes it."""
    free, number = name, 1
    while free.casefold() in taken:
        number += 1
        free = f"{name}{joint}{number}"
    taken.add(free.casefold())
    return free
