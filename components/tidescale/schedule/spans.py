"""A schedule over a stretch of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, pairwise
from typing import NamedTuple

from tidescale.schedule.instants import check_year
from tidescale.schedule.replicas import Replicas
from tidescale.schedule.schedule import Schedule, timetable_of
from tidescale.schedule.timetable import Position
from tidescale.schedule.wall import to_datetime, to_seconds


@dataclass(frozen=True)
class Span:
    """A time through which the same is due. It includes its start and excludes its end; both are in UTC."""

    start: datetime
    end: datetime
    replicas: Replicas
    rule: str | None
    """The one that makes it due at `start`. None for the default."""


def spans(schedule: Schedule, start: datetime, end: datetime) -> Iterator[Span]:
    """The first and the last are cut to the stretch."""
    start, end = start.astimezone(UTC), end.astimezone(UTC)
    check_year(start)
    timetable, last = timetable_of(schedule), to_seconds(end)
    edges = chain(timetable.changes(to_seconds(start), last), [(last + 1, None)])
    for (opens, position), (closes, _) in pairwise(edges):
        since, until = max(to_datetime(opens), start), min(to_datetime(closes), end)
        if since >= until:
            return
        yield Span(since, until, timetable.due(position), timetable.name(position))


class Turn(NamedTuple):
    """A time through which one rule or one step of a ramp wins. Its start and end are the seconds of `wall`."""

    start: int
    end: int
    position: Position


def turns(schedule: Schedule, first: int, last: int) -> list[Turn]:
    """In order, without gaps. Unlike a span, a turn ends when another rule takes over at the same count."""
    edges = [*timetable_of(schedule).handovers(first, last - 1), (last, None)]
    return [Turn(start, end, position) for (start, position), (end, _) in pairwise(edges)]
