"""What makes a day unlike the others: public holidays, dates that a rule skips, and clock changes."""

import functools
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from tidescale.schedule import Schedule
from tidescale.schedule.days import days_of, places_in
from tidescale.schedule.durations import format_duration
from tidescale.schedule.public_holidays import holiday_name
from tidescale.schedule.wall import clock_change, to_datetime, to_seconds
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
        for place in places_in((*(rule.days or ()), *(rule.skip or ()), *(schedule.skip or ()))):
            found.update(_holidays(place, zone, period))
        found.update(_skipped(rule.name or "a rule", rule.skip or (), zone, period))
        found.update(_skipped("every rule", schedule.skip or (), zone, period))
    return tuple(sorted(found.union(_clock_changes(period.zone, period))))


@functools.lru_cache(maxsize=1024)
def _skipped(what: str, skip: tuple[str, ...], zone: ZoneInfo, period: Period) -> tuple[Occasion, ...]:
    if not (dates := tuple(item for item in skip if item[0].isdigit())):
        return ()
    named = days_of(dates)
    skipped = (day for day in period.days_in(zone) if day.date in named)
    return tuple(Occasion(day.date, "skipped", f"{what} is skipped", day.start, day.end) for day in skipped)


@functools.lru_cache(maxsize=1024)
def _holidays(place: str, zone: ZoneInfo, period: Period) -> tuple[Occasion, ...]:
    return tuple(
        Occasion(day.date, "holiday", f"{name} ({place})", day.start, day.end)
        for day in period.days_in(zone)
        if (name := holiday_name(place, day.date))
    )


@functools.lru_cache(maxsize=1024)
def _clock_changes(zone: ZoneInfo, period: Period) -> tuple[Occasion, ...]:
    found = []
    for day in period.days:
        # From a second before the day, since some zones change at midnight.
        first, last = to_seconds(max(day.start, period.start)) - 1, to_seconds(min(day.end, period.end)) - 1
        if change := clock_change(zone, first, last):
            jump, before, after = change
            way = "forward" if after > before else "back"
            name = f"clocks go {way} {format_duration(timedelta(seconds=abs(after - before)))} ({zone.key})"
            found.append(Occasion(day.date, "clock_change", name, to_datetime(jump), to_datetime(jump)))
    return tuple(found)
