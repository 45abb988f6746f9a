"""What lies between two values of `replicas`.

Each value is a floor and a ceiling on a workload's own count, and a ramp moves those. A limit can move from count to
count or from share to share. From one to the other it could not without knowing the workload.
"""

import functools
import math
from fractions import Fraction
from typing import TypeAlias

from tidescale.schedule.replicas import Bound, Bounds, Replicas, Share

_Path: TypeAlias = tuple[Bound, Bound]
"""Where a limit starts and where it ends. Both are counts, or both are shares."""

_NONE, _ALL = Share("0%"), Share("100%")
_SIZES = (0, 1, 3, 10, 100, 10**4, 10**9)
"""Original counts at which two values are compared."""


@functools.lru_cache(maxsize=4096)
def steps_between(base: Replicas, goal: Replicas, steps: int) -> tuple[Replicas, ...] | None:
    """What is due in each of a ramp's equal parts, from the base's end. None if nothing lies between the two.

    Each part has the higher of its two ends, so that a ramp never has fewer replicas than a straight line would.
    """
    if isinstance(base, int) and isinstance(goal, int):
        return tuple(_along((base, goal), steps))
    first, last = _as_share(base), _as_share(goal)
    if first is not None and last is not None:
        ends = {first: base, last: goal}
        bounded = isinstance(base, Bounds) or isinstance(goal, Bounds)
        shares = map(Share, map(str, _along((first, last), steps)))
        return tuple(ends.get(share, _as_bound(share) if bounded else share) for share in shares)
    return _bounds_between(base, goal, steps)


def has_steps(base: Replicas, goal: Replicas) -> bool:
    return steps_between(base, goal, 2) is not None


def lies_between(value: Replicas, one: Replicas, other: Replicas) -> bool:
    """For workloads of any size. The ends count too."""
    each = zip(_counts(one), _counts(value), _counts(other), strict=True)
    return all(first <= count <= last or last <= count <= first for first, count, last in each)


@functools.lru_cache(maxsize=4096)
def _counts(value: Replicas) -> tuple[int, ...]:
    if isinstance(value, int):
        return (value,) * len(_SIZES)
    return tuple(map(value.of, _SIZES)) if isinstance(value, Share | Bounds) else _SIZES


def _as_share(value: Replicas) -> Share | None:
    """The share of its own count that any workload gets, if that is the same for all."""
    if isinstance(value, int):
        return None if value else _NONE
    if not isinstance(value, Bounds):
        return value if isinstance(value, Share) else _ALL
    if value.max == 0:  # a count wins over a share
        return _NONE
    floor, ceiling = value.min or _NONE, _ALL if value.max is None else value.max
    if not isinstance(floor, Share) or not isinstance(ceiling, Share):
        return None
    return max(floor, min(ceiling, _ALL, key=_size), key=_size)


def _as_bound(share: Share) -> Replicas:
    """Unlike the share itself, this leaves an autoscaler's other bound alone."""
    return "original" if share == _ALL else Bounds.model_validate({"min" if share.percent > 100 else "max": share})


def _bounds_between(base: Replicas, goal: Replicas, steps: int) -> tuple[Replicas, ...] | None:
    one, other = _limits(base, goal), _limits(goal, base)
    if one is None or other is None:
        return None
    floors, ceilings = _path(one[0], other[0], 0), _path(one[1], other[1], None)
    if floors is None:
        return None
    if ceilings is not None:
        is_mixed = isinstance(floors[0], Share) != isinstance(ceilings[0], Share)
        # Its steps would overshoot for a workload that one limit hands over to the other.
        if is_mixed and _rise(floors) * _rise(ceilings) < 0:
            return None
        tops: list[Bound | None] = [*_along(ceilings, steps)]
    elif one[1] == other[1] or (None in (one[1], other[1]) and _rise(floors)):
        # No ceiling is infinitely far from any count. So the floor ramps, under the ceiling of its higher end.
        tops = [other[1] if _rise(floors) > 0 else one[1]] * steps
    else:
        return None

    def value(floor: Bound, ceiling: Bound | None) -> Replicas:
        for end, whole in enumerate((base, goal)):
            if floor == floors[end] and ceiling == (ceilings or (one[1], other[1]))[end]:
                return whole
        return Bounds.model_validate({"min": floor or None, "max": ceiling})

    return tuple(map(value, _along(floors, steps), tops))


def _limits(value: Replicas, other: Replicas) -> tuple[Bound | None, Bound | None] | None:
    """Its floor and its ceiling, in a form that suits the other end. None if there is no such form."""
    other_is_capped = isinstance(other, Bounds) and isinstance(other.max, int)
    share = _as_share(value)
    if share == _NONE:
        return None, 0 if other_is_capped else _NONE
    if isinstance(value, Bounds):
        return value.min or None, value.max
    if isinstance(value, int):
        return (value, value) if other_is_capped else None
    assert share is not None
    return share if share.percent > 100 else None, share if share.percent < 100 else None


def _path(first: Bound | None, last: Bound | None, no_count: int | None) -> _Path | None:
    """A limit that is left out is 100% beside a share, and `no_count` beside a count."""
    absent = _ALL if isinstance(first, Share) or isinstance(last, Share) else no_count
    first, last = absent if first is None else first, absent if last is None else last
    if first is None or last is None or isinstance(first, Share) != isinstance(last, Share):
        return None
    return first, last


def _along(path: _Path, steps: int) -> list[Bound]:
    low, high = sorted(path, key=_size)

    def at(step: int) -> Bound:
        exact = _size(low) + (_size(high) - _size(low)) * step / steps
        if isinstance(low, int):
            return math.ceil(exact)
        # Down, since a share's count is rounded up: 33.34% of 3 would be 2.
        whole, cents = divmod(math.floor(exact * 100), 100)
        return high if step == steps else max(low, Share(f"{whole}.{cents:02}%"), key=_size)

    return [at(step) for step in (range(1, steps + 1) if _rise(path) > 0 else range(steps, 0, -1))]


def _rise(path: _Path) -> Fraction:
    return _size(path[1]) - _size(path[0])


def _size(bound: Bound) -> Fraction:
    return bound.percent if isinstance(bound, Share) else Fraction(bound)
