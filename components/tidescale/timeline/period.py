"""The days that a timeline covers, on one zone's clock."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo

from tidescale.schedule.wall import instant_at, to_datetime, to_seconds


@dataclass(frozen=True)
class Day:
    """A whole date, which a clock change may make longer or shorter than 24 hours."""

    date: date
    zone: ZoneInfo

    def at(self, minutes: int) -> datetime:
        """When the clock first shows that many minutes past midnight, or jumps over them. In UTC."""
        wall = datetime.combine(self.date, time()) + timedelta(minutes=minutes)
        return to_datetime(instant_at(self.zone, to_seconds(wall)))

    @cached_property
    def start(self) -> datetime:
        return self.at(0)

    @cached_property
    def end(self) -> datetime:
        return self.at(24 * 60)


@dataclass(frozen=True)
class Period:
    """It includes its start and excludes its end; both are in UTC."""

    start: datetime
    end: datetime
    zone: ZoneInfo

    @classmethod
    def lasting(cls, days: int, start: datetime, zone: ZoneInfo) -> Self:
        """It ends at the time of day at which it starts, whatever the clocks do in between."""
        start = to_datetime(to_seconds(start))
        today = Day(start.astimezone(zone).date(), zone)
        # Where the clocks jump over midnight, a day that begins at 01:00 is still a whole one.
        wall = datetime.combine(today.date, time() if start == today.start else start.astimezone(zone).time())
        end = instant_at(zone, to_seconds(wall + timedelta(days)))
        return cls(start, to_datetime(end), zone)

    @cached_property
    def days(self) -> tuple[Day, ...]:
        return self.days_in(self.zone)

    def days_in(self, zone: ZoneInfo) -> tuple[Day, ...]:
        """Those that it touches on that zone's clock."""
        first, last = (instant.astimezone(zone).toordinal() for instant in (self.start, self.end))
        days = (Day(date.fromordinal(ordinal), zone) for ordinal in range(first, last + 1))
        return tuple(day for day in days if day.start < min(day.end, self.end))

    def weeks(self, length: int = 7) -> list[tuple[Day, ...]]:
        """A period that starts within a day touches one more, which stays with the last week."""
        count = max(len(self.days) - (length == 7 and self.start > self.days[0].start), 1)
        firsts = range(0, count, length)
        return [self.days[first : None if first == firsts[-1] else first + length] for first in firsts]


def hours(start: datetime, end: datetime) -> float:
    return (end - start) / timedelta(hours=1)
