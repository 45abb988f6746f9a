"""Cron expressions as the Go library robfig/cron reads them, for KEDA, kube-green and CronHPA.

Unlike ours, they have `?`, and neither `L`, `#`, ranges that wrap nor 7 for Sunday.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.migration.week import DAY

CALENDAR_CYCLE = 28 * 366
"""The days within which every date has fallen on every weekday."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_FIELDS = (
    ("minute", range(60), ()),
    ("hour", range(24), ()),
    ("day of month", range(1, 32), ()),
    ("month", range(1, 13), _MONTHS),
    ("day of week", range(7), _DAYS),
)
_ITEM = re.compile(r"(?:[*?]|(?P<low>[a-z0-9]{1,9})(?:-(?P<high>[a-z0-9]{1,9}))?)(?:/(?P<step>0*[1-9][0-9]{0,8}))?")


@dataclass(frozen=True)
class GoCron:
    """The values of each field; none where it restricts nothing. A date needs only one of its day and weekday."""

    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    month_days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    """Sunday is 0."""

    @property
    def is_weekly(self) -> bool:
        return not self.month_days and not self.months

    def times(self) -> list[int]:
        """Minutes of the day, in order."""
        return [hour * 60 + minute for hour in self.hours or range(24) for minute in self.minutes or range(60)]

    def in_a_week(self) -> set[int]:
        return {(day - 1) % 7 * DAY + minute for day in self.weekdays or range(7) for minute in self.times()}

    def falls_on(self, day: date) -> bool:
        if self.months and day.month not in self.months:
            return False
        any_day = not self.month_days and not self.weekdays
        return any_day or day.day in self.month_days or day.isoweekday() % 7 in self.weekdays

    def days_from(self, first: date) -> tuple[date, ...]:
        """Those on which it fires, in one cycle of the calendar."""
        return _days_from(self, first)

    def at(self, day: date) -> Iterator[datetime]:
        return (datetime.combine(day, time(*divmod(minute, 60))) for minute in self.times())

    def after(self, wall: datetime) -> Iterator[datetime]:
        """The wall times at which it fires, in one cycle of the calendar."""
        days = filter(self.falls_on, _cycle(wall.date()))
        return (firing for day in days for firing in self.at(day) if firing > wall)

    def __str__(self) -> str:
        """In our own dialect."""
        numbers = [_listed(values, ()) for values in (self.minutes, self.hours, self.month_days)]
        return " ".join([*numbers, _listed(self.months, ("", *_MONTHS)), _listed(self.weekdays, _DAYS)])


def read_go_cron(text: str) -> GoCron:
    words = text.lower().split()
    if len(words) != len(_FIELDS):
        raise InputError(f"{shown(text)} is not a cron expression of five fields. Correct it.")
    fields = [_values(word, *field) for word, field in zip(words, _FIELDS, strict=True)]
    full = [len(values) == len(field[1]) for values, field in zip(fields, _FIELDS, strict=True)]
    # Only a star leaves the days to the other field. 1-31 beside a weekday is every day.
    if not any(item in ("*", "?", "*/1", "?/1") for item in f"{words[2]},{words[4]}".split(",")):
        full[2] = full[4] = full[2] or full[4]
    return GoCron(*(() if everything else values for values, everything in zip(fields, full, strict=True)))


def check_seconds(word: str) -> None:
    _values(word, "second", range(60), ())


def _cycle(first: date) -> Iterator[date]:
    return (first + timedelta(number) for number in range(CALENDAR_CYCLE))


@functools.lru_cache(maxsize=128)
def _days_from(cron: GoCron, first: date) -> tuple[date, ...]:
    return tuple(filter(cron.falls_on, _cycle(first)))


def _values(word: str, called: str, allowed: range, names: tuple[str, ...]) -> tuple[int, ...]:
    numbers = {name: number for number, name in enumerate(names, allowed[0])}
    refusal = InputError(
        f"{shown(word)} is not {'an' if called == 'hour' else 'a'} {called} that the tool's cron reads, so the tool "
        f"refused it too. Write values from {allowed[0]} to {allowed[-1]}, and ranges from low to high."
    )
    values: set[int] = set()
    for item in word.split(","):
        if (found := _ITEM.fullmatch(item)) is None:
            raise refusal
        ends = (found["low"], found["high"] or (None if found["step"] else found["low"]))
        low, high = (
            usual if end is None else int(end) if end.isdigit() else numbers.get(end, -1)
            for end, usual in zip(ends, (allowed[0], allowed[-1]), strict=True)
        )
        if low not in allowed or high not in allowed or low > high:
            raise refusal
        values.update(range(low, high + 1, int(found["step"] or 1)))
    return tuple(sorted(values))


def _listed(values: tuple[int, ...], names: tuple[str, ...]) -> str:
    items = []
    for _, pairs in itertools.groupby(enumerate(values), key=lambda pair: pair[1] - pair[0]):
        run = [names[value].upper() if names else str(value) for _, value in pairs]
        items.append(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(run))
    return ",".join(items) or "*"
