"""Five-field cron expressions.

croniter reads the fields, and is imported only for a schedule that has some. It does not step through a schedule:
that is too slow for 400 days of a busy rule, and wrong in a repeated hour. It is given lists in place of ranges and
steps, on whose meaning its releases disagree.
"""

import functools
import re
from datetime import datetime, timedelta
from typing import Any

from tidescale.errors import InputError
from tidescale.inputs import shown, suggestion
from tidescale.schedule.days import WEEKDAY_NAMES
from tidescale.schedule.recurrence import LAST, Recurrence
from tidescale.schedule.yearly import LEAP_YEAR, MONTH_NUMBERS

_SHORTHANDS = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
_FIELDS = "minute, hour, day of month, month and day of week"
_CYCLES = (range(60), range(24), range(1, 32), range(1, 13), range(7))
_MONTH_DAYS, _WEEKDAYS = _CYCLES[2], _CYCLES[4]
_RANGE = re.compile(r"(?:\*|(?P<first>[0-9]+)(?:-(?P<last>[0-9]+|l))?)(?:/0*(?P<step>[1-9][0-9]*))?(?P<nth>#[0-9]+)?")
_WEEK_FROM_SUNDAY = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
_WEEKDAY_NUMBERS = {name: _WEEK_FROM_SUNDAY.index(short) for name, short in WEEKDAY_NAMES.items()}


def looks_like_cron(text: str) -> bool:
    """Whether tidied text was meant as a cron expression, be it a valid one or not."""
    return text.startswith("@") or "*" in text or (":" not in text and text.count(" ") >= 3)


def format_cron(text: str) -> str:
    """The one spelling of a tidied expression."""
    return text if text.startswith("@") else text.upper()


@functools.lru_cache(maxsize=4096)
def read_cron(text: str) -> Recurrence:
    """The wall times of a tidied cron expression."""
    from croniter import croniter

    typed = shown(format_cron(text))
    if text.startswith("@") and text not in _SHORTHANDS:
        fix = suggestion(text, _SHORTHANDS) or f" Use one of {', '.join(_SHORTHANDS)}."
        raise InputError(f"{typed} is not a cron shorthand.{fix}")
    if text not in _SHORTHANDS:
        _check(text.split(), typed)
    try:
        fields, nth = croniter.expand(_for_croniter(text))
    except ValueError:
        raise InputError(
            f"{typed} is not a valid cron expression. Its fields are minute (0-59), hour (0-23), day of month "
            "(1-31 or L), month (1-12 or JAN-DEC) and day of week (0-7, SUN-SAT, or the likes of FRI#2 and FRI#L)."
        ) from None
    recurrence = _recurrence(fields, nth)
    # Every weekday of every month comes round at last, even February's fifth. A day of the month may not.
    if not recurrence.weekdays and not any(recurrence.falls_on(LEAP_YEAR + timedelta(n)) for n in range(366)):
        raise InputError(f"{typed} never fires, since that month has no such day. For a month's last day, write L.")
    return recurrence


def last_firing(expression: str, before: datetime) -> datetime:
    """Of a Kubernetes CronJob's schedule. Raises `ValueError` for one that cannot be read."""
    from croniter import croniter

    firing: datetime = croniter(_for_croniter(expression.lower().replace("?", "*")), before).get_prev(datetime)
    return firing


def _check(fields: list[str], typed: str) -> None:
    if len(fields) != 5:
        fix = "Leave out the seconds or the year." if len(fields) > 5 else "Write * for a field that may be anything."
        raise InputError(f"{typed} has {len(fields)} fields, and a cron expression has five: {_FIELDS}. {fix}")
    if any(re.match(r"[rh]($|[(/])", item) for field in fields for item in field.split(",")):
        raise InputError(f"{typed} asks for a random time, on which no two runs would agree. Write a number.")
    if "w" in fields[2]:
        raise InputError(f"{typed} uses W, which is not supported. For a month's last weekday, use days: last-weekday.")
    for field, cycle, unit in ((fields[0], 60, "hour"), (fields[1], 24, "day")):
        if any(int(step) > cycle for step in re.findall("/([0-9]+)", field)):
            raise InputError(f"{typed} has a step of over one {unit}, but cron restarts each {unit}. List the times.")


def _for_croniter(text: str) -> str:
    """Raises `ValueError` for some faults, and leaves the others for croniter to find."""
    fields = text.split()
    if len(fields) != len(_CYCLES):
        return text
    fields[3] = _numbered(fields[3], MONTH_NUMBERS)
    fields[4] = re.sub(r"\b([0-7])#?l\b", r"l\1", _numbered(fields[4], _WEEKDAY_NUMBERS))
    for index, cycle in enumerate(_CYCLES):
        fields[index] = ",".join(_listed(item, cycle) for item in fields[index].split(","))
    if re.search("[#l]", fields[4]):
        # Of MON,FRI#2, croniter 7 drops the Mondays, and croniter 8 refuses it.
        weekdays = fields[4].split(",")
        fields[4] = "*" if "*" in weekdays else ",".join(map(_counted, weekdays))
    return " ".join(fields)


def _counted(weekday: str) -> str:
    """A plain weekday is a month's first to fifth."""
    return ",".join(f"{weekday}#{nth}" for nth in range(1, 6)) if weekday.isdecimal() else weekday


def _listed(item: str, cycle: range) -> str:
    """A range or a step as its values. A range may run on past the end of its cycle, as 22-4 does."""
    found = _RANGE.fullmatch(item)
    if not found or not (found["last"] or found["step"]):
        return item
    if found["nth"] and found["step"]:
        raise ValueError("a step of counted weekdays")
    first = int(found["first"] or cycle[0])
    to_the_end = not found["last"] or (found["last"] == "l" and cycle is _MONTH_DAYS)
    last = cycle[-1] if to_the_end else int(found["last"])
    if cycle is _WEEKDAYS:  # Sunday is 0 and 7.
        first, last = (0, 6) if (first, last) == (0, 7) else (0 if day == 7 else day for day in (first, last))
    start, end = cycle.index(first), cycle.index(last)
    values = [*cycle, *cycle][start : start + (end - start) % len(cycle) + 1 : int(found["step"] or 1)]
    return ",".join(f"{value}{found['nth'] or ''}" for value in values)


def _numbered(field: str, numbers: dict[str, int]) -> str:
    return re.sub("[a-z]+", lambda word: str(numbers.get(word[0], word[0])), field)


def _recurrence(fields: list[list[Any]], nth: dict[int, Any]) -> Recurrence:
    minutes, hours, month_days, months, weekdays = (
        [] if "*" in values else [LAST if value == "l" else value for value in values] for values in fields
    )
    return Recurrence(
        times=tuple(sorted(h * 3600 + m * 60 for h in hours or range(24) for m in minutes or range(60))),
        months=frozenset(months),
        month_days=frozenset(month_days),
        weekdays=frozenset(
            ((weekday - 1) % 7, LAST if which == "l" else which)
            for weekday in nth or weekdays  # croniter writes * for all seven, even if they are counted
            for which in nth.get(weekday, range(1, 6))
        ),
    )
