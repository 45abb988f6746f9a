"""The windows of one rule, as instants."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from tidescale.schedule.days import Days, days_of
from tidescale.schedule.edges import Edge, edge_of
from tidescale.schedule.instants import DAY
from tidescale.schedule.recurrence import Recurrence
from tidescale.schedule.rule import Rule
from tidescale.schedule.wall import instant_at, instant_of, to_seconds, wall_at
from tidescale.schedule.zones import load_zone


@dataclass(frozen=True)
class Windows:
    """When a rule applies. Instants and wall times are the whole seconds of `wall`."""

    zone: ZoneInfo
    days: Days | None
    skip: Days | None
    start: Edge
    end: Edge | int
    """An edge, or a duration in seconds."""
    lead: int

    def between(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """The opening and closing of each window that is open at some instant from `first` to `last`.

        Windows may overlap, but none opens or closes sooner than the one before it.
        """
        zone, end, lead = self.zone, self.end, self.lead
        end_wall = closes = 0
        for wall, starts in self._starts(first, last + lead):
            if starts - lead > last:
                return
            if isinstance(end, int):
                closes = starts + end
            elif isinstance(end, datetime):
                closes = instant_of(zone, end)
            elif end_wall <= wall:
                end_wall = end.first_after(wall)
                closes = instant_at(zone, end_wall)
            # Tested before the lead is taken off, which would revive a window that a gap has emptied.
            if closes > starts and closes > first:
                yield starts - lead, closes

    def _starts(self, open_at: int, latest: int) -> Iterator[tuple[int, int]]:
        """The wall time and instant of each start, from the first whose window could be open at `open_at`."""
        zone, start = self.zone, self.start
        if isinstance(start, datetime):
            instant = instant_of(zone, start)
            wall = wall_at(zone, instant) if start.tzinfo else to_seconds(start)
            if self._allows(date.fromordinal(wall // DAY)):
                yield wall, instant
            return
        if isinstance(self.end, Recurrence):
            first_day = self.end.last_day_before(wall_at(zone, open_at) // DAY)
        else:
            assert isinstance(self.end, int), "only a dated start takes a dated end"
            first_day = wall_at(zone, open_at - self.end) // DAY
        # A day beyond UTC's covers every zone's clock.
        for ordinal in range(first_day, latest // DAY + 2):
            day = date.fromordinal(ordinal)
            if start.falls_on(day) and self._allows(day):
                for seconds in start.times:
                    wall = ordinal * DAY + seconds
                    yield wall, instant_at(zone, wall)

    def _allows(self, day: date) -> bool:
        return (self.days is None or day in self.days) and (self.skip is None or day not in self.skip)


@functools.lru_cache(maxsize=4096)
def windows_of(rule: Rule, timezone: str, skip: tuple[str, ...] = ()) -> Windows:
    """A rule's windows. The zone and the days to skip are the schedule's, to which the rule may add its own."""
    skip += rule.skip or ()
    return Windows(
        zone=load_zone(rule.timezone or timezone),
        days=days_of(rule.days) if rule.days else None,
        skip=days_of(skip) if skip else None,
        start=edge_of(rule.start or "00:00"),
        end=int(rule.duration.total_seconds()) if rule.duration else edge_of(rule.end or "24:00"),
        lead=int((rule.lead or timedelta()).total_seconds()),
    )
