"""What a pass that only observed means to the watcher. An event matters only by changing this."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from tidescale.plan.step import Action
from tidescale.reconcile.report import Report
from tidescale.watcher.pending import Subject


@dataclass(frozen=True)
class Findings:
    writes: frozenset[Subject] = frozenset()
    held: frozenset[Subject] = frozenset()
    until: datetime | None = None
    """When time alone may change them: a schedule's next change, or the end of a hold or of a grace."""


def read_findings(reports: Iterable[Report]) -> Findings:
    writes, held, instants = set(), set(), list[datetime]()
    for report in reports:
        name = report.scaler.name
        writes |= {Subject(name, str(step.workload)) for step in report.steps if step.writes}
        writes |= {Subject(name, change.rpartition(": ")[0]) for change in report.resized}
        held |= {Subject(name, str(step.workload)) for step in report.steps if step.wishes.held_until}
        instants += (instant for instant in _instants(report) if instant and instant > report.scaler.now)
    return Findings(frozenset(writes), frozenset(held - writes), min(instants, default=None))


def _instants(report: Report) -> Iterator[datetime | None]:
    yield report.scaler.due.until
    for step in report.steps:
        if step.action is Action.SPARE:
            yield step.wishes.held_until
            yield step.workload.created + report.scaler.grace if report.scaler.grace else None
