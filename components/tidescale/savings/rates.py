"""How far a scaler's workloads are below and above their originals, by namespace."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from operator import add, itemgetter
from typing import NamedTuple

from tidescale.plan.autoscaling import effective, saved_floor
from tidescale.plan.holds import last_rescale
from tidescale.plan.labels import ORIGINAL, read_count
from tidescale.plan.step import Step
from tidescale.plan.workload import Autoscaler, Workload

MEBIBYTE = 2**20


class Rate(NamedTuple):
    """Replicas, and the millicores and MiB that they request. Multiplied by seconds, it is an amount."""

    saved: int = 0
    saved_cpu: int = 0
    saved_memory: int = 0
    added: int = 0
    added_cpu: int = 0
    added_memory: int = 0

    def plus(self, other: "Rate") -> "Rate":
        return Rate(*map(add, self, other))

    def times(self, factor: float) -> "Rate":
        return Rate(*(round(figure * factor) for figure in self))


NOTHING = Rate()
Rates = Mapping[str, Rate]
"""By namespace, without those in which every workload is at its original."""


def summed(parts: Iterable[tuple[str, Rate]]) -> dict[str, Rate]:
    lists: dict[str, list[Rate]] = {}
    for namespace, rate in parts:
        lists.setdefault(namespace, []).append(rate)
    totals = {namespace: total(lists[namespace]) for namespace in sorted(lists)}
    return {namespace: rate for namespace, rate in totals.items() if rate != NOTHING}


def total(rates: Iterable[Rate]) -> Rate:
    return Rate(*map(sum, zip(*rates, strict=True)))


def digest(rates: Rates) -> str:
    return hashlib.sha256(json.dumps(rates, sort_keys=True).encode()).hexdigest()[:12]


def rates_after(steps: Iterable[Step], owner: str) -> dict[str, Rate]:
    """As a pass has left the workloads of that owner id."""
    return summed((step.workload.namespace, rate) for step in steps if (rate := _after(step, owner)) is not NOTHING)


def rates_found(steps: Iterable[Step], owner: str) -> dict[str, Rate]:
    """As they were before it."""
    found = ((step.workload.namespace, _found(step.workload, owner)) for step in steps)
    return summed(one for one in found if one[1] is not NOTHING)


def rates_between(steps: Sequence[Step], owner: str, then: Rates, since: datetime) -> Iterator[tuple[datetime, Rates]]:
    """After each `wake` and `sleep` that came between the rates of `then` and this pass. They write no ledger."""
    moves = []
    for workload in (step.workload for step in steps):
        if workload.annotations and (rescale := last_rescale(workload)) and rescale.at > since:
            change = _found(workload, owner).plus(_found(workload, owner, rescale.before).times(-1))
            moves.append((rescale.at, workload.namespace, change))
    if not moves:
        return
    moves.sort()
    found = [(step.workload.namespace, _found(step.workload, owner)) for step in steps]
    # Backwards from what the pass has found, since a workload tells only of its last override.
    running = summed([*found, *((namespace, change.times(-1)) for _, namespace, change in moves)])
    rates = dict(then)
    for at, together in groupby(moves, itemgetter(0)):
        for _, namespace, change in together:
            rates[namespace] = running[namespace] = running.get(namespace, NOTHING).plus(change)
        yield at, summed(rates.items())


def _after(step: Step, owner: str) -> Rate:
    workload, state = step.workload, step.state
    if state is None:
        return _found(workload, owner)
    if state.owner != owner:
        return NOTHING
    return _rate(workload, state.original, step.expected, step.autoscaler or workload.autoscaler)


def _found(workload: Workload, owner: str, replicas: int | None = None) -> Rate:
    if workload.owner != owner or workload.deleting:
        return NOTHING
    original = read_count(workload.saved.get(ORIGINAL))
    return _rate(workload, original, workload.replicas if replicas is None else replicas, workload.autoscaler)


def _rate(workload: Workload, original: int | None, replicas: int, autoscaler: Autoscaler | None) -> Rate:
    if autoscaler is None or (original is not None and not replicas):
        below = 0 if original is None else original - replicas
    else:
        below = _below_its_floor(autoscaler, replicas)
    if not below or workload.behaviour.is_switch or workload.stands_in:
        return NOTHING
    count, pod = abs(below), workload.requests
    figures = count, count * pod.millicores, round(count * pod.memory / MEBIBYTE)
    return Rate(*figures) if below > 0 else Rate(0, 0, 0, *figures)


def _below_its_floor(autoscaler: Autoscaler, replicas: int) -> int:
    """Nobody knows what load would have asked for, so its own floor stands in for its original."""
    if (own := saved_floor(autoscaler)) is None:
        return 0
    low, high = (0, 0) if autoscaler.paused_at is not None else effective(autoscaler)
    if low > own:
        return own - low if replicas <= low else 0
    return max(own - min(max(replicas, low), high), 0)
