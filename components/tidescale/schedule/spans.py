"""A schedule over a stretch of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tidescale.schedule.replicas import Replicas
from tidescale.schedule.schedule import Schedule

_HORIZON = timedelta(days=400)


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
    while start < end:
        due = schedule.at(start)
        until = min(due.until or start + _HORIZON, end)
        yield Span(start, until, due.replicas, due.rule)
        start = until
