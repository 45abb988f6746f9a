"""The checks of a ramp that need the schedule's other rules."""

import functools
from collections.abc import Iterator
from datetime import date, datetime
from itertools import chain, islice

from tidescale.errors import Problem
from tidescale.schedule.instants import DAY
from tidescale.schedule.ramp_values import has_steps
from tidescale.schedule.replicas import Bounds, Replicas
from tidescale.schedule.timetable import Timetable
from tidescale.schedule.wall import instant_of
from tidescale.schedule.windows import Windows

_MOST_STEPS_A_DAY = 500

# A schedule is judged without a clock, so that a stored one is never refused later. Any leap year stands for all.
_SAMPLE_YEAR = date(2028, 1, 1).toordinal() * DAY, date(2029, 1, 1).toordinal() * DAY
_AROUND_A_DATE = 9 * DAY
_MOST_DATES = 100
_MOST_MOMENTS = 20_000
"""A schedule that is busier has repeated itself by then."""


@functools.lru_cache(maxsize=256)
def ramp_problems(timetable: Timetable) -> tuple[Problem, ...]:
    return tuple(_too_many_steps(timetable)) or tuple(sorted(_without_steps(timetable), key=lambda one: one.path))


def _too_many_steps(timetable: Timetable) -> Iterator[Problem]:
    total = 0
    for index, ramp in timetable.ramps.items():
        total += ramp.steps * (1 if isinstance(ramp.windows.start, datetime) else len(ramp.windows.start.times))
        if total > _MOST_STEPS_A_DAY:
            yield Problem(
                f"brings the schedule's ramps to {total:,} steps, counted for each opening in a day, and the limit "
                f"is {_MOST_STEPS_A_DAY}. Lower ramp_steps, or join rules that differ only in their days.",
                ("rules", index, "ramp"),
            )
            return


def _without_steps(timetable: Timetable) -> Iterator[Problem]:
    doubtful: set[int] = set()
    for index in timetable.ramps:
        goal, bases = timetable.due(index), timetable.bases(index)
        others = [base for base in bases if base != goal]
        if not others:
            message = f"has no steps, since {_spelt(goal)} is due before and after its windows too."
            yield Problem(f"{message} Change replicas or the default, or leave ramp out.", ("rules", index, "ramp"))
        elif len(others) == len(bases) and not any(has_steps(base, goal) for base in others):
            yield _no_steps(timetable, index, None)
        elif not all(has_steps(base, goal) for base in others):
            doubtful.add(index)
    if not doubtful:
        return
    # A rule that the ramp never meets is no fault, and nor is a default that another rule always covers.
    for first, last in _stretches(timetable):
        for _, base, levels in islice(timetable.moments(first, last), _MOST_MOMENTS):
            for index, _ in levels:
                if index in doubtful and not has_steps(timetable.due(base), timetable.due(index)):
                    doubtful.remove(index)
                    yield _no_steps(timetable, index, base)
            if not doubtful:
                return


def _stretches(timetable: Timetable) -> list[tuple[int, int]]:
    """The times in which every pair that ever meets should do so: a whole year, and the days around each date."""
    dates = sorted(set(chain.from_iterable(map(_dates_in, timetable.windows))))
    around: list[tuple[int, int]] = []
    for instant in dates[-_MOST_DATES:]:
        joins = around and instant - _AROUND_A_DATE <= around[-1][1]
        around.append((around.pop()[0] if joins else instant - _AROUND_A_DATE, instant + _AROUND_A_DATE))
    return [_SAMPLE_YEAR, *around]


def _dates_in(windows: Windows) -> Iterator[int]:
    if isinstance(windows.start, datetime):
        start = instant_of(windows.zone, windows.start)
        yield from chain.from_iterable(windows.between(start, start))
    for days in filter(None, (windows.days, windows.skip)):
        yield from (day.toordinal() * DAY for day in (*days.range_starts, *days.range_reaches))


def _no_steps(timetable: Timetable, index: int, neighbour: int | None) -> Problem:
    base, goal = timetable.due(neighbour), timetable.due(index)
    whose = "the default" if neighbour is None else f"rules[{neighbour}]"
    return Problem(
        f"has no steps between {_spelt(base)} ({whose}) and {_spelt(goal)}, since those would depend on each "
        f"workload's own count. {_fix(base, goal)}, or leave ramp out.",
        ("rules", index, "ramp"),
    )


def _fix(base: Replicas, goal: Replicas) -> str:
    for one, other in ((goal, base), (base, goal)):
        if isinstance(one, int) and has_steps(floor := Bounds(min=one), other):
            return f"Write {_spelt(floor)} or a share in the place of {one}, or make both counts"
        if isinstance(one, Bounds) and isinstance(one.max, int) and one.min is None:
            return f"Write a share, such as {{max: 50%}}, in the place of {_spelt(one)}, or give both a count as max"
    return "Write both with counts, such as {min: 2} and {min: 10}, or both with shares, such as 50% and {min: 200%}"


def _spelt(value: Replicas) -> str:
    if not isinstance(value, Bounds):
        return str(value)
    return f"{{{', '.join(f'{key}: {bound}' for key, bound in value if bound is not None)}}}"
