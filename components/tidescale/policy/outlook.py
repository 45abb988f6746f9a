"""What a schedule asks for over the coming 400 days. Instants are the whole seconds of `schedule.wall`."""

import functools
import math
from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from tidescale.plan.original import range_due
from tidescale.schedule import Bounds, Replicas, Schedule
from tidescale.schedule.instants import DAY, format_date_time
from tidescale.schedule.schedule import timetable_of
from tidescale.schedule.spans import Turn, turns
from tidescale.schedule.timetable import Position, RampStep, Timetable, rule_index
from tidescale.schedule.wall import to_datetime, to_seconds
from tidescale.schedule.zones import load_zone

DAYS = 400
WEEK = 7 * DAY


class Counts(NamedTuple):
    """The fewest and the most replicas that a workload can have."""

    low: float
    high: float


def counts_due(due: Replicas, own: Counts | None) -> Counts:
    """`own` is a workload's own count, or its autoscaler's bounds. None if only the cluster knows."""
    if own is not None:
        return Counts(*range_due(due, (int(own.low), int(own.high))))
    if isinstance(due, int):
        return Counts(due, due)
    low, high = range_due(due, (0, 1))
    ceiling = due.max if isinstance(due, Bounds) else None
    return Counts(low, ceiling if isinstance(ceiling, int) else math.inf if high else 0)


def week_of(instant: int) -> int:
    """The instant at which its week began, on a Monday in UTC."""
    return instant - (instant - DAY) % WEEK


@dataclass(frozen=True, eq=False)
class Outlook:
    schedule: Schedule
    now: datetime
    unknown: frozenset[int | None] = frozenset()
    """The positions whose counts are not known yet. The schedule has 0 for them."""

    @functools.cached_property
    def timetable(self) -> Timetable:
        return timetable_of(self.schedule)

    @functools.cached_property
    def turns(self) -> list[Turn]:
        first = to_seconds(self.now)
        return turns(self.schedule, first, first + DAYS * DAY)

    @functools.cached_property
    def first_turns(self) -> list[Turn]:
        """The first of each rule that wins at all, of each step of a ramp, and of the default, in order."""
        return sorted({turn.position: turn for turn in reversed(self.turns)}.values())

    @functools.cached_property
    def steps(self) -> list[Turn]:
        """Neighbouring turns that ask for the same, as one. It has the first that is not a step of a ramp."""
        found, before = [], None
        for turn in self.turns:
            if (due := (self.due(turn), None if self.knows(turn) else turn)) != before:
                found.append(turn)
            elif isinstance(found[-1].position, RampStep):
                found[-1] = turn._replace(start=found[-1].start)
            else:
                found[-1] = found[-1]._replace(end=turn.end)
            before = due
        return found

    @functools.cached_property
    def seconds_a_week(self) -> dict[Replicas, dict[int, int]]:
        """For how long each is due, by the start of the week."""
        found: dict[Replicas, dict[int, int]] = {}
        for step in self.steps:
            weeks = found.setdefault(self.due(step), {})
            for week in range(week_of(step.start), step.end, WEEK):
                weeks[week] = weeks.get(week, 0) + min(step.end, week + WEEK) - max(step.start, week)
        return found

    def due(self, turn: Turn) -> Replicas:
        return self.timetable.due(turn.position)

    def knows(self, turn: Turn) -> bool:
        return turn.position not in self.unknown

    def counts(self, own: Counts | None) -> dict[Position, Counts]:
        """By position."""
        return {
            turn.position: counts_due(self.due(turn), own) if self.knows(turn) else Counts(0, math.inf)
            for turn in self.first_turns
        }

    def between(self, first: int, last: int) -> list[Turn]:
        """The turns of a stretch, cut to it."""
        low = bisect_right(self.turns, first, key=lambda turn: turn.end)
        high = bisect_right(self.turns, last - 1, key=lambda turn: turn.start)
        return [Turn(max(start, first), min(end, last), position) for start, end, position in self.turns[low:high]]

    def rule(self, position: Position) -> str:
        if (index := rule_index(position)) is None:
            return "the default"
        name = self.schedule.rules[index].name
        rule = f"the rule {name!r}" if name else f"rule {index + 1}"
        return f"the ramp of {rule}" if isinstance(position, RampStep) else rule

    def local(self, instant: int) -> str:
        local = to_datetime(instant).astimezone(load_zone(self.schedule.timezone))
        return f"{local:%a} {format_date_time(local)}"

    def when(self, turn: Turn) -> str:
        cause = "when no rule applies" if rule_index(turn.position) is None else f"by {self.rule(turn.position)}"
        return f"first on {self.local(turn.start)}, {cause}"


@functools.lru_cache(maxsize=256)
def outlook_of(schedule: Schedule, now: datetime, unknown: frozenset[int | None] = frozenset()) -> Outlook:
    """Scalers often share a schedule."""
    return Outlook(schedule, now, unknown)
