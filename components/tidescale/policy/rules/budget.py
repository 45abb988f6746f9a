"""`replica-hour-budget`. It adds up the fewest replicas that the stack and its schedules ask for."""

import functools
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from tidescale.policy.declarations import Scaler, Workload
from tidescale.policy.findings import COUNT, HOURS, ORIGINAL, SCHEDULE, Findings, NotChecked, Violation
from tidescale.policy.globs import matches_any
from tidescale.policy.outlook import WEEK, Counts, Outlook, counts_due
from tidescale.policy.rules.limits import only_suspends
from tidescale.policy.settings import AllSettings
from tidescale.policy.stack import Selected, Stack, is_open

_HOUR = 3600
_MILLI = 1000


class _Load(NamedTuple):
    scaler: Scaler
    outlook: Outlook
    member: Selected
    weight: int
    """What one replica uses, in thousandths, so that sums are exact."""


def replica_hour_budget(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    settings = config.replica_hour_budget
    budgets = {"replica-hours": settings.replica_hours, "CPU-hours": settings.cpu_hours}
    if only_suspends(scaler) or all(budget is None for budget in budgets.values()):
        return
    if scaler.outlook is None:
        yield NotChecked(scaler, SCHEDULE)
        return
    yield from _gaps(scaler, scaler.outlook, stack, settings.cpu_hours is not None)
    earlier = takewhile(
        lambda one: one not in (scaler, scaler.offered_by), stack.scalers if settings.per == "stack" else ()
    )
    sharers = [one for one in earlier if not matches_any(one.title, settings.exempt) and not only_suspends(one)]
    for unit, budget in budgets.items():
        if budget is not None:
            ours, theirs = list(_loads([scaler], stack, unit)), list(_loads(sharers, stack, unit))
            yield from _tips_over(ours, theirs, budget, unit)


def _gaps(scaler: Scaler, outlook: Outlook, stack: Stack, needs_requests: bool) -> Findings:
    if scaler.component is None and (scaler.has_unknown_targets or any(map(is_open, scaler.targets))):
        yield NotChecked(scaler, "only the cluster knows how many workloads a target matches")
    if scaler.custom_hours is not False:
        yield NotChecked(scaler, HOURS)
    if outlook.unknown:
        yield NotChecked(scaler, COUNT)
    for member in stack.members(scaler):
        if any(low != high for low, high in (counts_due(due, member.own) for due in outlook.seconds_a_week)):
            yield NotChecked(scaler, ORIGINAL)
        if needs_requests and (member.workload is None or not member.workload.millicores):
            yield NotChecked(scaler, "the CPU requests are not known")


def _loads(scalers: Sequence[Scaler], stack: Stack, unit: str) -> Iterator[_Load]:
    for scaler in scalers:
        for member in stack.members(scaler):
            weight = _MILLI if unit == "replica-hours" else member.workload and member.workload.millicores
            if weight and scaler.outlook is not None:
                yield _Load(scaler, scaler.outlook, member, weight)


def _tips_over(ours: list[_Load], theirs: list[_Load], budget: float, unit: str) -> Findings:
    """A stack's budget is reported once, at the scaler that takes the sum over it."""
    limit, loads = round(budget * _HOUR * _MILLI), [*theirs, *ours]
    before, own = _weekly(theirs), _weekly(ours)
    total = before + own
    week = min((week for week, used in total.items() if used > limit), default=None)
    if week is None or any(used > limit for used in before.values()):
        return
    instant = week + bisect_right(range(week + 1, week + WEEK + 1), limit, key=lambda end: _used(loads, week, end))
    scaler, outlook = ours[0].scaler, ours[0].outlook
    (turn,) = outlook.between(instant, instant + 1)
    # Not the first week's, which has begun: a budget raised to that figure would fail again.
    hours = math.ceil(max(total.values()) / _HOUR / _MILLI * 10) / 10
    uses = "brings the stack to" if before else "uses"
    what = f"{uses} at least {hours:,.10g} {unit} in a week, over the budget of {budget:,.10g}"
    sources = tuple(source for load in loads for source in (load.scaler, *load.member.sources))
    fix = "Lower a count, shorten a window, or raise the budget."
    secret = unit == "CPU-hours" and any(isinstance(one, Workload) and one.secret_requests for one in sources)
    yield Violation(scaler, what, fix, outlook.when(turn), sources, unit, turn.position, secret)


def _weekly(loads: Sequence[_Load]) -> Counter[int]:
    found: Counter[int] = Counter()
    for load in loads:
        for week, seconds in _replica_seconds(load.outlook, load.member.own).items():
            found[week] += seconds * load.weight
    return +found


@functools.lru_cache(maxsize=4096)
def _replica_seconds(outlook: Outlook, own: Counts | None) -> Counter[int]:
    found: Counter[int] = Counter()
    for due, weeks in outlook.seconds_a_week.items():
        count = int(counts_due(due, own).low)
        found.update({week: seconds * count for week, seconds in weeks.items()})
    return found


def _used(loads: Sequence[_Load], first: int, last: int) -> int:
    return sum(
        (turn.end - turn.start) * int(counts_due(load.outlook.due(turn), load.member.own).low) * load.weight
        for load in loads
        for turn in load.outlook.between(first, last)
    )
