"""A schedule, compiled: each rule's windows, and its ramps as ordinary steps. Instants are the seconds of `wall`."""

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from tidescale.schedule.changes import HORIZONS, changes, next_change
from tidescale.schedule.ramp_values import lies_between, steps_between
from tidescale.schedule.ramps import Progress, Ramp
from tidescale.schedule.replicas import Replicas
from tidescale.schedule.rule import Rule
from tidescale.schedule.windows import windows_of


@dataclass(frozen=True)
class RampStep:
    rule: int
    replicas: Replicas


Position: TypeAlias = int | RampStep | None
"""What decides: a rule, by its index, or a step of a rule's ramp, or None for the default."""


def rule_index(position: Position) -> int | None:
    return position.rule if isinstance(position, RampStep) else position


class Moment(NamedTuple):
    """The ramps that count at an instant, in their rules' order, and what would decide without them."""

    instant: int
    base: int | None
    levels: tuple[tuple[int, int], ...]
    """Each ramp's rule, and how far it is."""


class Timetable:
    def __init__(self, timezone: str, default: Replicas, skip: tuple[str, ...], rules: Sequence[Rule]) -> None:
        self.default, self.rules = default, rules
        self.windows = [windows_of(rule, timezone, skip) for rule in rules]
        self.ramps = {
            index: Ramp(index, self.windows[index], int(rule.ramp.total_seconds()), rule.ramp_steps)
            for index, rule in enumerate(rules)
            if rule.ramp and rule.ramp_steps
        }
        self._decided: tuple[int, tuple[Position, int | None]] | None = None

    def due(self, position: Position) -> Replicas:
        if position is None:
            return self.default
        return position.replicas if isinstance(position, RampStep) else self.rules[position].replicas

    def name(self, position: Position) -> str | None:
        """Of the rule. None for the default."""
        index = rule_index(position)
        return None if index is None else self.rules[index].name or by_position(index)

    def bases(self, index: int) -> list[Replicas]:
        """All that a rule's ramp may start from: what the rules below it ask for, and the default."""
        return list(dict.fromkeys((*(rule.replicas for rule in self.rules[index + 1 :]), self.default)))

    def steps(self, index: int, base: Replicas) -> tuple[Replicas, ...] | None:
        return steps_between(base, self.rules[index].replicas, self.ramps[index].steps)

    @functools.cached_property
    def possible_replicas(self) -> frozenset[Replicas]:
        steps = (step for index in self.ramps for base in self.bases(index) for step in self.steps(index, base) or ())
        return frozenset((self.default, *(rule.replicas for rule in self.rules), *steps))

    def decide(self, now: int) -> tuple[Position, int | None]:
        """What decides now, and the first instant within 400 days at which something else is due."""
        # The scalers that share a schedule all ask about the same second.
        if (last := self._decided) is None or last[0] != now:
            self._decided = last = now, self._decide(now)
        return last[1]

    def _decide(self, now: int) -> tuple[Position, int | None]:
        if self.ramps:
            for horizon in HORIZONS:
                (_, position), *later = islice(self.changes(now, now + horizon), 2)
                if later:
                    return position, later[0][0]
            return position, None
        due = self.due(position := self._winner_at(now))
        keepers = [(windows, rule.replicas == due) for windows, rule in zip(self.windows, self.rules, strict=True)]
        return position, next_change(keepers, self.default == due, now)

    def changes(self, first: int, last: int) -> Iterator[tuple[int, Position]]:
        """`first` and each change of what is due up to `last`, with what decides then."""
        if not self.ramps:
            yield from self._winners(first, last, self.due)
            return
        for _, same in groupby(self._with_ramps(first, last, self._standing), lambda change: self.due(change[1])):
            instant, position = next(same)
            # The search does not follow which of several rules with one standing is open.
            yield instant, self._winner_at(instant) if isinstance(position, int) else position

    def handovers(self, first: int, last: int) -> Iterator[tuple[int, Position]]:
        """As `changes`, but also where another rule takes over at the same count."""
        if not self.ramps:
            return self._winners(first, last, _itself)
        return (next(same) for _, same in groupby(self._with_ramps(first, last, _itself), itemgetter(1)))

    def edges(self, first: int, last: int) -> set[int]:
        """Every instant of that stretch at which something else may become due, and some beyond it."""
        edges = {edge for windows in set(self.windows) for window in windows.between(first, last) for edge in window}
        return edges.union(progress.instant for stream in self._progress(first, last) for progress in stream)

    def moments(self, first: int, last: int) -> Iterator[Moment]:
        return self._moments(first, last, self._standing)

    def _winner_at(self, instant: int) -> int | None:
        is_open = (next(windows.between(instant, instant), None) for windows in self.windows)
        return next((index for index, window in enumerate(is_open) if window), None)

    def _winners(self, first: int, last: int, outcome: "_Outcome") -> Iterator[tuple[int, int | None]]:
        rules = [(windows, outcome(index)) for index, windows in enumerate(self.windows)]
        return changes(rules, outcome(None), first, last)

    def _standing(self, index: int | None) -> object:
        """Rules are alike to a ramp if they ask for the same and the same ramps are above them."""
        return self.due(index), len(self.ramps) if index is None else bisect_left(list(self.ramps), index)

    def _progress(self, first: int, last: int) -> Iterator[Iterator[Progress]]:
        for ramp in self.ramps.values():
            yield ramp.arrivals(first, last)
            yield ramp.departures(first, last)

    def _with_ramps(self, first: int, last: int, outcome: "_Outcome") -> Iterator[tuple[int, Position]]:
        furthest = functools.cache(self._furthest)
        for instant, base, levels in self._moments(first, last, outcome):
            yield instant, furthest(base, levels)

    def _moments(self, first: int, last: int, outcome: "_Outcome") -> Iterator[Moment]:
        reach = max(ramp.seconds for ramp in self.ramps.values()) + 1
        at_edge = _Lookup(self._winners(first - reach, last + reach, self.due))
        counting = functools.cache(self._counting)
        events = merge(self._winners(first, last, outcome), *self._progress(first, last), key=itemgetter(0))
        under_way: dict[tuple[int, bool], tuple[int, int, int | None]] = {}
        base = None
        for instant, simultaneous in groupby(events, itemgetter(0)):
            if instant > last:
                return
            moved = {}
            for event in simultaneous:
                if isinstance(event, Progress):
                    moved[event.rule, event.leaving] = event
                else:
                    base = event[1]
            for key, progress in moved.items():
                if progress.level:
                    under_way[key] = progress.rule, progress.level, at_edge(progress.edge)
                else:
                    under_way.pop(key, None)
            yield Moment(instant, base, counting(base, tuple(under_way.values())))

    def _counting(
        self, base: int | None, under_way: tuple[tuple[int, int, int | None], ...]
    ) -> tuple[tuple[int, int], ...]:
        """A rule above a ramp's own hides it. One that keeps the window's edge short of its goal calls it off."""
        return tuple(
            sorted(
                (rule, level)
                for rule, level, at_edge in under_way
                if (base is None or rule < base) and lies_between(self.due(rule), self.due(base), self.due(at_edge))
            )
        )

    def _furthest(self, base: int | None, levels: tuple[tuple[int, int], ...]) -> Position:
        """The first ramp decides, unless another has gone further the same way."""
        best: Position = base
        for rule, level in levels:
            if steps := self.steps(rule, self.due(base)):
                step = steps[level - 1]
                if step != self.due(best) and lies_between(self.due(best), self.due(base), step):
                    best = RampStep(rule, step)
        return best


_Outcome: TypeAlias = Callable[[int | None], object]
"""By a rule's index, or None for the default. The search passes over a change between equal outcomes."""


def by_position(index: int) -> str:
    return f"rule {index + 1}"


def _itself(index: int | None) -> int | None:
    return index


class _Lookup:
    """The rule that wins at an instant. It reads the changes only as far as it is asked."""

    def __init__(self, coming: Iterator[tuple[int, int | None]]) -> None:
        self._coming = coming
        self._known: list[tuple[int, int | None]] = []

    def __call__(self, instant: int) -> int | None:
        while (not self._known or self._known[-1][0] < instant) and (change := next(self._coming, None)):
            self._known.append(change)
        return self._known[bisect_right(self._known, instant, key=itemgetter(0)) - 1][1]


@functools.lru_cache(maxsize=256)
def compile_rules(timezone: str, default: Replicas, skip: tuple[str, ...] | None, rules: tuple[Rule, ...]) -> Timetable:
    return Timetable(timezone, default, skip or (), rules)
