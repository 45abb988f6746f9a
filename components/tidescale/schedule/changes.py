"""The search for the instants at which a schedule's outcome changes.

Each rule has an outcome, such as its count. Only a rule above the winner that has another outcome can end the winner's
window early. So the search hops from one such instant to the next, and never looks at the windows that a winner hides.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import groupby

from tidescale.schedule.instants import DAY
from tidescale.schedule.windows import Windows

# Most schedules change within a week. Looking there first spares a walk through a year of days for each rare rule.
HORIZONS = (8 * DAY, 400 * DAY)


def next_change(rules: Sequence[tuple[Windows, bool]], default_keeps: bool, now: int) -> int | None:
    """The first instant within 400 days at which something else is due. Each rule says if it keeps what is due now."""
    for horizon in HORIZONS:
        for instant, position in changes(rules, default_keeps, now, now + horizon):
            if not (default_keeps if position is None else rules[position][1]):
                return instant
    return None


def changes(
    rules: Sequence[tuple[Windows, object]], default: object, first: int, last: int
) -> Iterator[tuple[int, int | None]]:
    """`first` and each change of outcome up to `last`, with the index of the rule that wins then, or None."""
    distinct: dict[Windows, _Cursor] = {}
    for position, (windows, outcome) in enumerate(rules):
        # A rule with the very windows of one above it never wins.
        distinct.setdefault(windows, _Cursor(windows, position, outcome, last))
    cursors = [*distinct.values(), _Cursor(None, None, default, last)]
    # Neighbours with one outcome form a tier, in which it does not matter whose window is open.
    tiers = [list(run) for _, run in groupby(cursors, lambda cursor: cursor.outcome)]
    ranks = [rank for rank, tier in enumerate(tiers) for _ in tier]
    # Within a tier, the few rules that keep being open stay on top, and the rest are never stepped through.
    candidates = sorted((ranks[index], -cursor.closes, index) for index, cursor in enumerate(cursors))
    waiting: list[tuple[int, int]] = []
    instant, before = first, None
    while instant <= last:
        while not (winner := cursors[candidates[0][2]]).is_open_at(instant):
            heappush(waiting, (winner.opens, heappop(candidates)[2]))
        rank, _, top = heappop(candidates)
        if before is None or before.outcome != winner.outcome:
            yield instant, next(cursor.position for cursor in tiers[rank] if cursor.is_open_at(instant))
        instant, before = winner.closes, winner
        while waiting and waiting[0][0] <= min(instant, last):
            opens, index = heappop(waiting)
            heappush(candidates, (ranks[index], -cursors[index].closes, index))
            if ranks[index] < rank and cursors[index].outcome != winner.outcome:
                instant = opens
        # It moves on to its next window at once, so that it comes back on top when that opens.
        if instant > last or winner.is_open_at(instant):
            heappush(candidates, (rank, -winner.closes, top))
        else:
            heappush(waiting, (winner.opens, top))


class _Cursor:
    """The first window of a rule that has not closed yet, as time moves forward. The default is always open."""

    def __init__(self, windows: Windows | None, position: int | None, outcome: object, last: int) -> None:
        self._windows, self.position, self.outcome, self._last = windows, position, outcome, last
        self._coming: Iterator[tuple[int, int]] = iter(())
        self.opens, self.closes = 0, 0 if windows else last + 1

    def is_open_at(self, instant: int) -> bool:
        if self._windows and instant - self.closes > DAY:
            self._coming = self._windows.between(instant, self._last)
        while self.closes <= instant:
            self.opens, self.closes = next(self._coming, (self._last + 1, self._last + 1))
        return self.opens <= instant
