"""When a rule's ramp takes its steps. Instants are the whole seconds of `wall`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tidescale.schedule.windows import Windows


class Progress(NamedTuple):
    """How far a ramp is, from an instant on."""

    instant: int
    rule: int
    leaving: bool
    """Whether it follows a window, and does not lead to one."""
    level: int
    """From 1, furthest from the window, to the number of steps. 0 once it is over."""
    edge: int
    """The window's first second or, when leaving, its last."""


@dataclass(frozen=True)
class Ramp:
    rule: int
    """The index of its rule in the schedule."""
    windows: Windows
    seconds: int
    steps: int

    def arrivals(self, first: int, last: int) -> Iterator[Progress]:
        """In order. What happened before `first` is dated `first`, and of several at one instant the last counts."""
        for closed, opens in self._gaps(first, last):
            for level in (*range(1, self.steps + 1), 0):
                instant = opens - self._reach(level) if level else opens
                yield Progress(max(instant, closed, first), self.rule, False, level, opens)

    def departures(self, first: int, last: int) -> Iterator[Progress]:
        """As `arrivals`, for the time after each window."""
        for closed, opens in self._gaps(first, last):
            for level in range(self.steps, -1, -1):
                instant = closed + self._reach(level + 1)
                yield Progress(max(min(instant, opens), first), self.rule, True, level, closed - 1)

    def _reach(self, level: int) -> int:
        """How far from the window that level or a higher one holds."""
        return self.seconds * (self.steps + 1 - level) // self.steps

    def _gaps(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """The times between windows. The outer ends are so far off that no ramp reaches in from there."""
        closed = first - self.seconds
        for opens, closes in self.windows.between(closed, last + self.seconds):
            if opens > closed:
                yield closed, opens
            closed = closes
        yield closed, max(closed, last + self.seconds + 1)
