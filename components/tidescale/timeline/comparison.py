"""What an edit to a schedule changes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from tidescale.schedule import Decision, Schedule
from tidescale.schedule.spans import Span, spans

_LOOK_AHEAD = timedelta(days=400)
_MOST_SPANS_AHEAD = 2000


@dataclass(frozen=True)
class Difference:
    """A time through which the old schedule asks for one thing and the new one for another."""

    start: datetime
    end: datetime
    old: Decision
    new: Decision


@dataclass(frozen=True)
class Comparison:
    name: str
    schedule: Schedule
    spans: tuple[Span, ...]
    """These three are the old one's."""
    differences: tuple[Difference, ...]
    later: datetime | None
    """If there are none in the period, the first that a search finds after it."""


def compare(
    name: str, old: Schedule, old_spans: Sequence[Span], new: Schedule, new_spans: Sequence[Span]
) -> Comparison:
    # A span names the rule at its own start, and another that asks for the same may have taken over since.
    differences = tuple(
        Difference(start, end, old.at(start), new.at(start)) for start, end in _differing(old_spans, new_spans)
    )
    later = None
    if not differences and old != new:
        end = new_spans[-1].end
        ahead = (islice(spans(one, end, end + _LOOK_AHEAD), _MOST_SPANS_AHEAD) for one in (old, new))
        later = next((start for start, _ in _differing(*ahead)), None)
    return Comparison(name, old, tuple(old_spans), differences, later)


def _differing(old_spans: Iterable[Span], new_spans: Iterable[Span]) -> Iterator[tuple[datetime, datetime]]:
    olds, news = iter(old_spans), iter(new_spans)
    old, new = next(olds, None), next(news, None)
    while old and new:
        end = min(old.end, new.end)
        if old.replicas != new.replicas:
            yield max(old.start, new.start), end
        old = next(olds, None) if old.end == end else old
        new = next(news, None) if new.end == end else new
