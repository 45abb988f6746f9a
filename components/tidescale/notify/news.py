"""What in a pass is worth telling, as data."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from tidescale.engine.alarms import pod_trouble
from tidescale.engine.report import Report
from tidescale.engine.wording import grouped
from tidescale.kube.cluster import Cluster
from tidescale.plan.alarms import about_outage, left_asleep
from tidescale.plan.autoscaling import is_zero
from tidescale.plan.step import Action, Step

MOST_LINES = 10

_MOST_DIAGNOSED = 10


class Trouble(StrEnum):
    FAILED = "failed"
    DOWN = "down"
    LOCKED = "locked"


class Problem(NamedTuple):
    trouble: Trouble
    scaler: str
    """Empty for one that concerns them all."""
    workload: str
    """Likewise."""
    text: str

    @property
    def key(self) -> tuple[str, ...]:
        """Its text may change while it lasts."""
        return self.trouble, self.scaler, self.workload


class Change(NamedTuple):
    scaler: str
    summary: str
    workloads: int
    lines: Sequence[str]
    """The first few."""


class Sleep(NamedTuple):
    scaler: str
    at: datetime
    local: str
    namespace: str
    workload: str
    """As kubectl names it."""


def failure(text: str, scaler: str = "") -> Problem:
    return Problem(Trouble.FAILED, scaler, "", text)


def failures_of(scaler: str, steps: Sequence[Step], failures: Sequence[str]) -> list[Problem]:
    """`failures` are all that the pass has, those of its steps too."""
    of_steps = set(grouped(steps, lambda step: step.failure)) if failures else ()
    found = [failure(text, scaler) for text in failures if text not in of_steps]
    return found + [Problem(Trouble.FAILED, scaler, str(one.workload), one.failure) for one in steps if one.failure]


def changes_of(report: Report) -> list[Change]:
    steps = [step for step in report.steps if step.rescales]
    lines = [line for step in steps[:MOST_LINES] if (line := report.change(step))]
    return [Change(report.scaler.name, report.summary, len(steps), lines)] if steps and report.applied else []


def sleeps_of(report: Report) -> Iterator[Sleep]:
    """The workloads that the next change of their schedule, or the end of their hold, takes to zero."""
    scaler = report.scaler
    known: dict[tuple[object, datetime], str | None] = {}
    for step in report.steps:
        workload, schedule, overrides = step.workload, step.schedule, step.overrides
        if step.action not in (Action.SCALE, Action.SPARE) or not step.expected or schedule is None:
            continue
        if overrides.excluded or overrides.unreadable or any(hold.is_keep_awake for hold in overrides.holds):
            continue
        if workload.duty or workload.inert or workload.behaviour.is_budget or workload.stands_in:
            continue
        at = max(
            filter(None, (overrides.held_until, None if is_zero(schedule.due.replicas) else schedule.due.until)),
            default=None,
        )
        if at is None:
            continue
        if (schedule, at) not in known:
            known[schedule, at] = scaler.local(at) if is_zero(schedule.schedule.at(at).replicas) else None
        if local := known[schedule, at]:
            yield Sleep(scaler.name, at, local, workload.namespace, f"{workload.kind.lower()}/{workload.name}")


@dataclass
class Outages:
    """Finds a scaler's workloads that should be up and are not. It lists pods for a cause once in each outage."""

    _causes: dict[str, str | None] = field(default_factory=dict)

    def of(self, report: Report, cluster: Cluster | None) -> list[Problem]:
        """Without a `cluster`, only the workloads themselves tell of causes."""
        down, since = report.outages(), time.monotonic()
        known = self._causes
        self._causes = {step.workload.uid: known.get(step.workload.uid) for step, _ in down}
        new = (step.workload for step, _ in down if step.workload.uid not in known)
        for workload in islice(new, _MOST_DIAGNOSED):
            self._causes[workload.uid] = pod_trouble(cluster, workload, since) if cluster else None
        texts = [(step, about_outage(step.workload, lasted, self._causes[step.workload.uid])) for step, lasted in down]
        texts += _left_asleep(report)
        return [Problem(Trouble.DOWN, report.scaler.name, str(step.workload), text) for step, text in texts]


def _left_asleep(report: Report) -> Iterable[tuple[Step, str]]:
    for step in report.steps:
        is_spared = step.warning and step.action is Action.SPARE
        if is_spared and (text := left_asleep(report.scaler, step, step.overrides, {report.scaler.owner})):
            yield step, text
