"""The items of `days` and `skip`, and the dates that they name."""

import functools
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import accumulate

from tidescale.errors import InputError, Problem
from tidescale.inputs import shown, suggestion, under
from tidescale.schedule.instants import check_year, read_date_time
from tidescale.schedule.public_holidays import holidays_in, read_place
from tidescale.schedule.spelling import is_bare_number, tidy
from tidescale.schedule.yearly import is_yearly, read_yearly, yearly_dates

_HOLIDAYS = "holidays:"
_FULL_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WEEKDAYS = tuple(name[:3] for name in _FULL_NAMES)
WEEKDAY_NAMES = {
    spelling: name[:3]
    for name in _FULL_NAMES
    for spelling in (*(name[:length] for length in range(3, len(name) + 1)), f"{name}s")
} | {"weds": "wed"}
_WORDS = {
    "weekdays": "mon-fri",
    "weekday": "mon-fri",
    "weekends": "sat-sun",
    "weekend": "sat-sun",
    "daily": "mon-sun",
    "every-day": "mon-sun",
    "all": "mon-sun",
    "*": "mon-sun",
    "last-day": "last-day",
    "last-weekday": "last-weekday",
}
_CHOICES = (
    "Write a weekday (mon), a range of them (mon-fri), a date (2026-12-24), a range of dates "
    "(2026-12-28..2026-12-31), either for every year (12-24, 12-24..01-02), last-day, last-weekday or holidays:CC."
)


def read_days(value: object) -> tuple[str, ...]:
    """The items of `days` or `skip`, each in its one spelling, from one item or a list."""
    if isinstance(value, set | frozenset):
        return tuple(sorted(read_days(list(value))))
    entries = [((index,), entry) for index, entry in enumerate(value)] if isinstance(value, list | tuple) else None
    items: list[str] = []
    problems: list[Problem] = []
    for path, entry in [((), value)] if entries is None else entries:
        for part in _parts(entry):
            try:
                items.append(_read_item(part))
            except InputError as error:
                problems += under(path, error)
    if problems:
        raise InputError(problems)
    return tuple(dict.fromkeys(items))


def _parts(entry: object) -> list[object]:
    # A space after the colon makes a YAML mapping of `holidays: DE`.
    if isinstance(entry, Mapping) and list(entry) == ["holidays"] and isinstance(entry["holidays"], str):
        return [_HOLIDAYS + entry["holidays"]]
    if isinstance(entry, str):
        return [part for part in dict.fromkeys(map(str.strip, re.split("[,;]", entry))) if part] or [entry]
    return [entry]


def _read_item(item: object) -> str:
    if isinstance(item, date):
        return _whole_day(item).isoformat()
    if is_bare_number(item):
        raise InputError(f"{shown(item)} is a bare number, which could be a day of the week or month. {_CHOICES}")
    text = tidy(item) if isinstance(item, str) else ""
    if word := _WORDS.get(re.sub("[ _]", "-", text)):
        return word
    if found := re.fullmatch(r"holidays ?: ?(.*)", text):
        return _HOLIDAYS + read_place(found[1])
    names = re.split(r" ?(?:-|\.\.) ?| to ", text)
    if len(names) <= 2 and all(name in WEEKDAY_NAMES for name in names):
        return "-".join(dict.fromkeys(WEEKDAY_NAMES[name] for name in names))
    ends = [end.strip() for end in re.split(r"\.\.| - | to ", text)]
    dates, yearly = [read_date_time(end) for end in ends], [read_yearly(end) for end in ends]
    if len(ends) <= 2 and yearly[0] and yearly[-1]:
        return "..".join(dict.fromkeys((yearly[0], yearly[-1])))
    if any(dates) and any(yearly):
        raise InputError(f"{shown(item)} has a year at only one end. Give both a year, or neither for every year.")
    if len(dates) <= 2 and dates[0] and dates[-1]:
        first, last = _whole_day(dates[0]), _whole_day(dates[-1])
        if last < first:
            raise InputError(f"{shown(item)} ends before it starts. Put the earlier date first.")
        return f"{first}..{last}" if first < last else f"{first}"
    unknown = next((name for name in names if name not in WEEKDAY_NAMES), "")
    near = suggestion(text, _WORDS) or suggestion(unknown, (*WEEKDAYS, *_FULL_NAMES))
    raise InputError(f"{shown(item)} names no day.{near} {_CHOICES}")


def _whole_day(day: date) -> date:
    check_year(day)
    if not isinstance(day, datetime):
        return day
    # Pulumi config turns an unquoted date into its midnight in UTC.
    if day.time() != time():
        raise InputError(f"{shown(day)} has a time of day. Write only {day.date()} here, and the time in start.")
    return day.date()


def places_in(items: tuple[str, ...]) -> Iterator[str]:
    """The places whose holidays these items name."""
    return (item.removeprefix(_HOLIDAYS) for item in items if item.startswith(_HOLIDAYS))


@dataclass(frozen=True)
class Days:
    """A set of dates, tested with `in`."""

    weekdays: frozenset[int]
    last_day: bool
    last_weekday: bool
    places: tuple[str, ...]
    yearly: frozenset[tuple[int, int]]
    """Pairs of a month and a day."""
    range_starts: tuple[date, ...]
    range_reaches: tuple[date, ...]
    """For each range, by start, the latest end so far. One search then settles a date, however ranges overlap."""

    def __contains__(self, day: date) -> bool:
        if day.weekday() in self.weekdays or (day.month, day.day) in self.yearly:
            return True
        started = bisect_right(self.range_starts, day)
        if started and day <= self.range_reaches[started - 1]:
            return True
        if self.last_day and (day + timedelta(1)).month != day.month:
            return True
        if self.last_weekday and day.weekday() < 5:
            next_weekday = day + timedelta(3 if day.weekday() == 4 else 1)
            if next_weekday.month != day.month:
                return True
        return bool(self.places) and any(day in holidays_in(place, day.year) for place in self.places)


@functools.lru_cache(maxsize=4096)
def days_of(items: tuple[str, ...]) -> Days:
    """The dates that the items from `read_days` name."""
    weekdays: set[int] = set()
    ranges: list[tuple[date, date]] = []
    yearly: set[tuple[int, int]] = set()
    for item in items:
        if item[:3] in WEEKDAYS:
            first, last = WEEKDAYS.index(item[:3]), WEEKDAYS.index(item[-3:])
            weekdays.update((first + step) % 7 for step in range((last - first) % 7 + 1))
        elif is_yearly(item):
            yearly.update(yearly_dates(item))
        elif item[0].isdigit():
            ranges.append((date.fromisoformat(item[:10]), date.fromisoformat(item[-10:])))
    ranges.sort()
    return Days(
        weekdays=frozenset(weekdays),
        last_day="last-day" in items,
        last_weekday="last-weekday" in items,
        places=tuple(places_in(items)),
        yearly=frozenset(yearly),
        range_starts=tuple(start for start, _ in ranges),
        range_reaches=tuple(accumulate((end for _, end in ranges), max)),
    )
