"""Which rule wins when, over a long stretch. Instants are the whole seconds of `wall`."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from tidescale.schedule.schedule import Schedule
from tidescale.schedule.windows import Windows, windows_of


class Turn(NamedTuple):
    """A time through which one rule wins. It includes its start and excludes its end."""

    start: int
    end: int
    position: int | None
    """The rule's index in the schedule. None for the default."""


def turns(schedule: Schedule, first: int, last: int) -> list[Turn]:
    """In order, without gaps. Unlike a span, a turn ends when another rule takes over at the same count."""
    if first >= last:
        return []
    found: list[Turn] = []
    # The edges of the times that no rule has taken so far: a start, its end, the next start, and so on.
    free = [first, last]
    seen: set[Windows] = set()
    for position, rule in enumerate(schedule.rules):
        windows = windows_of(rule, schedule.timezone)
        if not free or windows in seen:
            continue
        seen.add(windows)
        for opens, closes in _joined(windows, free[0], free[-1]):
            low, high = bisect_right(free, opens), bisect_left(free, closes)
            # An odd index falls within a free time.
            cut_before, cut_after = [opens] * (low % 2), [closes] * (high % 2)
            if taken := [*cut_before, *free[low:high], *cut_after]:
                found += (Turn(start, end, position) for start, end in _pairs(taken))
                free[low:high] = [*cut_before, *cut_after]
        free = [edge for pair in _pairs(free) for edge in pair]
    found += (Turn(start, end, None) for start, end in _pairs(free))
    return sorted(found)


def _pairs(edges: list[int]) -> Iterator[tuple[int, int]]:
    return ((start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end)


def _joined(windows: Windows, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Windows that touch or overlap, as one."""
    start = end = 0
    for opens, closes in windows.between(first, last):
        if opens > end:
            if end:
                yield start, end
            start = opens
        end = closes
    if end:
        yield start, end
