"""When a job fires: at every time of the week at which a schedule changes in the coming year, and to catch up.

Everything is in UTC, where cron has no hour that is skipped or repeated. A year holds both summer and winter time, so
a job fires at both all year. A firing is a minute of the week, counted from Sunday 00:00 as cron counts days.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Set
from datetime import UTC, datetime, timedelta

from tidescale.schedule import Schedule
from tidescale.schedule.schedule import timetable_of
from tidescale.schedule.wall import to_datetime, to_seconds

INTERVALS = tuple(timedelta(minutes=n) for n in (5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440))
"""Those at which cron can fire evenly."""

_YEAR = timedelta(days=366)
_DAY = 24 * 60
_WEEK = 7 * _DAY
_A_SUNDAY = to_seconds(datetime(2000, 1, 2, tzinfo=UTC))
# Hosted schedulers are busiest, and so latest, on the hour.
_QUIET_MINUTE = 17


def changes_of(schedules: Iterable[Schedule], now: datetime) -> set[int]:
    """A change between two minutes counts for the later one, since a run before it would find nothing to do."""
    changes: set[int] = set()
    for schedule in set(schedules):
        _add_changes(changes, schedule, to_seconds(now), to_seconds(now + _YEAR))
    return changes


def _add_changes(changes: set[int], schedule: Schedule, after: int, before: int) -> None:
    """Only an edge can be a change, and most fall on a minute that an earlier week has shown to be one."""
    timetable = timetable_of(schedule)
    while after < before:
        last = after + _WEEK * 60
        for edge in sorted(timetable.edges(after, last)):
            if after < edge <= last and _firing(edge) not in changes:
                until = schedule.at(to_datetime(edge - 1)).until
                if until is None or (after := to_seconds(until)) >= before:
                    return
                changes.add(_firing(after))
        after = max(after, last)


def _firing(instant: int) -> int:
    return math.ceil((instant - _A_SUNDAY) / 60) % _WEEK


def with_catch_up(changes: Set[int], every: timedelta, apart: int = 1) -> set[int]:
    """The catch-up runs fall on as many of the changes as they can.

    If firings would be less than `apart` minutes from each other, all are put off to the next multiple of that.
    """
    step = every // timedelta(minutes=1)

    def joined(offset: int) -> set[int]:
        return {*changes, *range(offset, _WEEK, step)}

    def cost(offset: int) -> tuple[bool, int, bool]:
        return _is_crowded(joined(offset), apart), len(joined(offset)), offset % 60 == 0

    firings = joined(min(sorted({minute % step for minute in (*changes, _QUIET_MINUTE)}), key=cost))
    if _is_crowded(firings, apart):
        return {math.ceil(minute / apart) * apart % _WEEK for minute in firings}
    return firings


def exact_lines(firings: Set[int]) -> list[str]:
    """Cron lines that have each firing once, and no other."""
    alike: dict[tuple[frozenset[int], frozenset[int]], set[int]] = defaultdict(set)
    for block in _blocks(firings):
        alike[frozenset(map(_hour, block)), frozenset(map(_day, block))] |= block
    return [one_line(block) for block in alike.values()]


def hourly_lines(firings: Set[int], most: int) -> list[str]:
    """At most that many lines, each firing at most once an hour where that can be. To fit, they fire more often."""
    blocks = _blocks(firings)
    if len(blocks) > most:
        blocks = [{one for one in firings if one % 60 == minute} for minute in sorted({one % 60 for one in firings})]
    return [one_line(block) for block in blocks] if len(blocks) <= most else [one_line(firings)]


def one_line(firings: Set[int]) -> str:
    """The cron line that has all of these firings, and the fewest others."""
    minutes, hours, days = {one % 60 for one in firings}, set(map(_hour, firings)), set(map(_day, firings))
    return f"{_field(minutes, 60)} {_field(hours, 24)} * * {_field(days, 7)}"


def _blocks(firings: Set[int]) -> list[set[int]]:
    """Those of one minute of the hour and the same days, which one line can say exactly."""
    by_time: dict[int, set[int]] = defaultdict(set)
    for firing in firings:
        by_time[firing % _DAY].add(firing)
    blocks: dict[tuple[int, frozenset[int]], set[int]] = defaultdict(set)
    for time, found in sorted(by_time.items()):
        blocks[time % 60, frozenset(map(_day, found))] |= found
    return list(blocks.values())


def _is_crowded(firings: Set[int], apart: int) -> bool:
    return any((firing + later) % _WEEK in firings for firing in firings for later in range(1, apart))


def _hour(firing: int) -> int:
    return firing % _DAY // 60


def _day(firing: int) -> int:
    return firing // _DAY


def _field(values: Set[int], size: int) -> str:
    if len(values) == size:
        return "*"
    parts: list[str] = []
    for _, pairs in itertools.groupby(enumerate(sorted(values)), key=lambda pair: pair[1] - pair[0]):
        run = [value for _, value in pairs]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else map(str, run)
    return ",".join(parts)
