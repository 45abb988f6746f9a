"""The other tools' time zones, and the wall times that they read differently when clocks change."""

import functools
from collections.abc import Callable, Collection
from datetime import date, datetime

from tidescale.migration.notes import Notes
from tidescale.migration.week import DAY
from tidescale.schedule.instants import DAY as SECONDS_A_DAY
from tidescale.schedule.wall import clock_change, to_datetime
from tidescale.schedule.zones import load_zone, read_zone

# The tools take these names, which we refuse, from the zone database. There each is a link to a place.
_LINKS = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
    "EST": "America/Panama",
    "MST": "America/Phoenix",
    "HST": "Pacific/Honolulu",
}


def read_tool_zone(name: str) -> str:
    return read_zone(_LINKS.get(name.upper(), name))


@functools.lru_cache(maxsize=256)
def dst_minutes(zone: str, today: date) -> tuple[tuple[date, int], ...]:
    """The date and minute of each wall time that is skipped or repeated in the next 400 days."""
    walls: list[int] = []
    for day in range(today.toordinal(), today.toordinal() + 400):
        if change := clock_change(load_zone(zone), day * SECONDS_A_DAY, (day + 1) * SECONDS_A_DAY):
            jump, before, after = change
            walls += range(jump + min(before, after), jump + max(before, after), 60)
    return tuple((to_datetime(wall).date(), wall // 60 % DAY) for wall in walls)


def note_dst(subject: object, zone: str, changes_at: Callable[[date, int], bool], now: datetime, notes: Notes) -> None:
    """`changes_at` takes a date and a minute of it."""
    for day, minute in dst_minutes(zone, now.date()):
        if changes_at(day, minute):
            notes.differs(
                subject,
                f"a change at {minute // 60:02}:{minute % 60:02} falls in the hour that {zone} skips or repeats, next "
                f"on {day}. tidescale makes the change once that night. The old tool could make it twice, or never.",
            )
            return


def weekly(minutes: Collection[int]) -> Callable[[date, int], bool]:
    return lambda day, minute: day.weekday() * DAY + minute in minutes
