"""What makes a day unlike the others: public holidays, dates that a rule skips, and clock changes."""

import functools
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from tidescale.schedule import Schedule
from tidescale.schedule.days import days_of, places_in
from tidescale.schedule.durations import format_duration
from tidescale.schedule.public_holidays import holiday_name
from tidescale.schedule.wall import to_datetime, to_seconds, wall_at
from tidescale.schedule.zones import load_zone
from tidescale.timeline.period import Period


@dataclass(frozen=True, order=True)
class Occasion:
    date: date
    """A holiday's is on its rule's clock, and a clock change's is on the period's."""
    kind: Literal["clock_change", "holiday", "skipped"]
    name: str
    start: datetime
    end: datetime
    """For a clock change, the same as `start`."""


def occasions(schedule: Schedule, period: Period) -> tuple[Occasion, ...]:
    found = set(_clock_changes(load_zone(schedule.timezone), period))
    for rule in schedule.rules:
        zone = load_zone(rule.timezone or schedule.timezone)
        found.update(_clock_changes(zone, period))
        for place in places_in((*(rule.days or ()), *(rule.skip or ()))):
            found.update(_holidays(place, zone, period))
        if dates := tuple(item for item in rule.skip or () if item[0].isdigit()):
            found.update(_skipped(dates, f"{rule.name or 'a rule'} is skipped", zone, period))
    return tuple(sorted(found.union(_clock_changes(period.zone, period))))


def _skipped(dates: tuple[str, ...], name: str, zone: ZoneInfo, period: Period) -> Iterator[Occasion]:
    skipped = days_of(dates)
    return (
        Occasion(day.date, "skipped", name, day.start, day.end) for day in period.days_in(zone) if day.date in skipped
    )


@functools.lru_cache(maxsize=1024)
def _holidays(place: str, zone: ZoneInfo, period: Period) -> tuple[Occasion, ...]:
    return tuple(
        Occasion(day.date, "holiday", f"{name} ({place})", day.start, day.end)
        for day in period.days_in(zone)
        if (name := holiday_name(place, day.date))
    )


@functools.lru_cache(maxsize=1024)
def _clock_changes(zone: ZoneInfo, period: Period) -> tuple[Occasion, ...]:
    def offset(instant: int) -> int:
        return wall_at(zone, instant) - instant

    found = []
    for day in period.days:
        # From a second before the day, since some zones change at midnight.
        seconds = range(to_seconds(max(day.start, period.start)) - 1, to_seconds(min(day.end, period.end)))
        before, after = offset(seconds[0]), offset(seconds[-1])
        if before != after:
            instant = to_datetime(seconds[bisect_left(seconds, True, key=lambda one: offset(one) != before)])
            way = "forward" if after > before else "back"
            name = f"clocks go {way} {format_duration(timedelta(seconds=abs(after - before)))} ({zone.key})"
            found.append(Occasion(day.date, "clock_change", name, instant, instant))
    return tuple(found)
