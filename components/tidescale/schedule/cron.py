"""Five-field cron expressions.

croniter reads the fields, and is imported only for a schedule that has some. It does not step through a schedule:
that is too slow for 400 days of a busy rule, and wrong in a repeated hour.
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
    expression = text if text in _SHORTHANDS else _for_croniter(text.split(), typed)
    try:
        fields, nth = croniter.expand(expression)
    except ValueError:
        raise InputError(
            f"{typed} is not a valid cron expression. Its fields are minute (0-59), hour (0-23), day of month "
            "(1-31 or L), month (1-12 or JAN-DEC) and day of week (0-7 or SUN-SAT; or else only the likes of "
            "FRI#2 and FRI#L)."
        ) from None
    recurrence = _recurrence(fields, nth)
    # Every weekday of every month comes round at last, even February's fifth. A day of the month may not.
    if not recurrence.weekdays and not any(recurrence.falls_on(LEAP_YEAR + timedelta(n)) for n in range(366)):
        raise InputError(f"{typed} never fires, since that month has no such day. For a month's last day, write L.")
    return recurrence


def last_firing(expression: str, before: datetime) -> datetime:
    """Of a Kubernetes CronJob's schedule. Raises `ValueError` for one that cannot be read."""
    from croniter import croniter

    firing: datetime = croniter(expression.replace("?", "*"), before).get_prev(datetime)
    return firing


def _for_croniter(fields: list[str], typed: str) -> str:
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
    fields[3] = _numbered(fields[3], MONTH_NUMBERS)
    fields[4] = re.sub(r"\b([0-7])#?l\b", r"l\1", _numbered(fields[4], _WEEKDAY_NUMBERS))
    # croniter reads a range of one value, such as 9-9 or Sunday's 7-0, as every value.
    fields[4] = re.sub(r"(?<![0-9])7-0(?![0-9])", "0-0", fields[4])
    return re.sub(r"(?<![0-9])0*([0-9]+)-0*\1(?![0-9])(?:/0*[1-9][0-9]*)?", r"\1", " ".join(fields))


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
            for weekday in weekdays
            for which in nth.get(weekday, range(1, 6))
        ),
    )
