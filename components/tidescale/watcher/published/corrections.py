"""Slows down the writes to a workload that never stays right. Times are on the monotonic clock."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from tidescale.plan.step import Action, Step
from tidescale.watcher.work_queue import CALM, back_off

FIRST_RETRY = 1.0
LONGEST_RETRY = 60.0
_FREE = 5
"""How many corrections in a row come at once. A deploy may take several writes."""


class _Tries(NamedTuple):
    times: int
    at: float
    failure: str | None

    @property
    def free_at(self) -> float:
        if self.failure:
            return self.at + back_off(self.times, FIRST_RETRY, LONGEST_RETRY)
        return self.at + (back_off(self.times - _FREE + 1) if self.times >= _FREE else 0)


class Corrections:
    """Of one scaler's workloads. By name, so that deleting one and making it again resets nothing."""

    def __init__(self) -> None:
        self._tries: dict[str, _Tries] = {}
        self._held: set[str] = set()

    def hold_back(self, step: Step) -> Step:
        """For a running pass. A write that failed stays a failure until it is tried again."""
        if not self._tries or (tries := self._tries.get(name := str(step.workload))) is None:
            return step
        if not step.writes or time.monotonic() >= tries.free_at:
            return step
        self._held.add(name)
        reason = "something keeps changing it, so its next correction waits"
        warning = None if tries.failure else f"{reason}. Make that tool ignore the count, or set a hold."
        skipped = Step(step.workload, Action.SKIP, reason, step.workload.replicas, schedule=step.schedule)
        return replace(skipped, warning=warning, failure=tries.failure)

    def note(self, steps: Iterable[Step], corrected: bool, now: float) -> float:
        """After a pass, whose writes were `corrected` or else the schedule's. Returns when to run it again."""
        held, self._held = self._held, set()
        tries = {name: one for name, one in self._tries.items() if name in held or now - one.free_at < CALM}
        for step in steps:
            if not (tries or step.failure or corrected) or (name := str(step.workload)) in held:
                continue
            last = tries.get(name)
            if step.failure or (corrected and step.writes):
                in_a_row = last.times if last and bool(last.failure) == bool(step.failure) else 0
                tries[name] = _Tries(in_a_row + 1, now, step.failure)
            elif last and (last.failure or step.overrides.held_until):
                del tries[name]
        self._tries = tries
        due = (one.free_at for name, one in tries.items() if name in held or (one.failure and one.at == now))
        return min(due, default=math.inf)

    @property
    def waiting(self) -> int:
        now = time.monotonic()
        return sum(one.free_at > now for one in self._tries.values())

    def forgive(self) -> None:
        self._tries = {}
