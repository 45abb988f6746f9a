"""What a pass that only observed means to the watcher. An event matters only by changing this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from tidescale.engine.report import Report
from tidescale.plan.step import Action
from tidescale.schedule import Schedule
from tidescale.watcher.work_queue import Key


@dataclass(frozen=True)
class Findings:
    writes: frozenset[Key] = frozenset()
    held: frozenset[Key] = frozenset()
    until: datetime | None = None
    """When time alone may change them: a schedule's next change, or the end of a hold or of a grace."""
    schedules: frozenset[Schedule] = frozenset()
    """The presets and hours that workloads follow."""
    bad_choices: frozenset[tuple[Key, str]] = frozenset()
    """The warnings that a refresh leaves Events for, even if it has nothing to scale."""


def read_findings(reports: Sequence[Report]) -> Findings:
    writes, held, bad_choices = set(), set(), set()
    for report in reports:
        name = report.scaler.name
        writes |= {Key(name, str(step.workload)) for step in report.steps if step.writes}
        writes |= {Key(name, change.rpartition(": ")[0]) for change in report.resized}
        held |= {Key(name, str(step.workload)) for step in report.steps if step.overrides.held_until}
        if report.scaler.events:
            bad_choices |= {(Key(name, str(workload)), problem) for workload, problem in report.bad_choices()}
    schedules = frozenset(one.schedule for report in reports for one in report.chosen)
    return Findings(
        frozenset(writes), frozenset(held - writes), next_instant(reports), schedules, frozenset(bad_choices)
    )


def next_instant(reports: Iterable[Report]) -> datetime | None:
    coming = (one for report in reports for one in _instants(report) if one and one > report.scaler.now)
    return min(coming, default=None)


def _instants(report: Report) -> Iterator[datetime | None]:
    yield report.next_change
    for step in report.steps:
        if step.action is Action.SPARE:
            yield step.overrides.held_until
            yield step.workload.created + report.scaler.grace if report.scaler.grace else None
