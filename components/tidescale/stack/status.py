"""How a stack's scalers stand, by a pass that only observes for each."""

import functools
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from tidescale.engine.alarms import Alarms
from tidescale.engine.balancer import with_status
from tidescale.engine.engine import Engine, Mode
from tidescale.engine.report import Report
from tidescale.engine.stored import StoredScaler
from tidescale.kube.errors import ClusterError
from tidescale.kube.interfaces import Reader
from tidescale.kube.kubeconfig import Json
from tidescale.plan.alarms import left_asleep
from tidescale.plan.drift import conflict, is_pending, missed_step, next_change, pending_since, skipped_time
from tidescale.plan.step import Action, Step
from tidescale.plan.user_overrides import read_overrides
from tidescale.plan.workload_schedule import WorkloadSchedule
from tidescale.published.runners import Runners
from tidescale.published.standing import standing_of
from tidescale.schedule.spans import Span, spans
from tidescale.stack.export import deployed_resources, runners_among, scalers_among
from tidescale.stack.unfinished import unfinished_reports

_LOOK_BACK = timedelta(days=31)
"""How far beyond the grace a delay is measured."""


@dataclass(frozen=True)
class WorkloadStatus:
    step: Step
    next_change: datetime | None
    conflict: str | None
    pending_since: datetime | None
    overdue: bool
    alarm: str | None

    @property
    def due(self) -> int:
        """Under our pause a pass has no more to do, even if KEDA has yet to take the pods away."""
        step, autoscaler = self.step, self.step.result.autoscaler
        return 0 if step.action is Action.SCALE and autoscaler and autoscaler.paused_at == "0" else step.expected


@dataclass(frozen=True)
class ScalerStatus:
    report: Report
    """With each alarm as its workload's failure."""
    last_applied: datetime | None
    missed: datetime | None
    """The start of the first step that came and went with no pass."""
    workloads: tuple[WorkloadStatus, ...]

    @property
    def overdue(self) -> int:
        return sum(one.overdue for one in self.workloads)


def stack_status(stack: str | None, now: datetime, grace: timedelta) -> list[ScalerStatus]:
    """A change that has waited for longer than `grace` is overdue."""
    resources = deployed_resources(stack)
    found = statuses_of(scalers_among(resources), now, grace, runners_among(resources))
    lead = (
        "its `pulumi up` has not finished. Run `pulumi up` again, or `pulumi refresh --yes` to release what it has "
        "scaled."
    )
    for report in unfinished_reports(resources, Mode.OBSERVE, now):
        if report.writes or report.all_failures():
            found.append(_status(replace(report, failures=(lead, *report.failures)), None, grace, None))
    return found


def statuses_of(
    scalers: Sequence[StoredScaler], now: datetime, grace: timedelta, declared_runners: Sequence[Json] = ()
) -> list[ScalerStatus]:
    engine, owners, runners = Engine(), {scaler.spec.owner for scaler in scalers}, Runners(declared_runners)
    for scaler in scalers:
        engine.registry.announce(scaler, now)

    def inspect(scaler: StoredScaler) -> ScalerStatus:
        try:
            cluster = engine.connect(scaler.cluster)
        except ClusterError as error:
            report = Report(scaler.spec.at(now), applied=False, failures=(str(error),))
            return _status(report, None, grace, scaler.last_applied)
        scaler, failures, warnings = standing_of(scaler, cluster, runners)
        report, alarms = with_status(cluster, engine.run(scaler, now, Mode.OBSERVE)), Alarms(cluster)
        for step in report.steps:
            alarms.add(step.workload, _left_asleep(cluster, report, step, owners))
        alarms.check_pods(report.steps, grace, skipped_time(now, report.wall_clock, scaler.last_applied))
        alarms.try_writes(report.steps)
        report = replace(report, failures=(*report.failures, *failures), warnings=(*report.warnings, *warnings))
        return _status(report, alarms, grace, scaler.last_applied)

    return list(map(inspect, scalers))


def _status(report: Report, alarms: Alarms | None, grace: timedelta, last_applied: datetime | None) -> ScalerStatus:
    scaler, now = report.scaler, report.scaler.now
    steps = [step for step in report.steps if not step.workload.stands_in]
    start = now - grace - _LOOK_BACK
    start = last_applied if last_applied and start < last_applied < now else start
    is_dated = last_applied is not None and last_applied < now

    @functools.cache
    def past(followed: WorkloadSchedule) -> list[Span]:
        return list(spans(followed.schedule, start, now))

    def schedule_of(step: Step) -> WorkloadSchedule:
        return step.schedule if step.schedule and step.schedule.choice else scaler.own_schedule

    in_use = {schedule_of(step) for step in steps if step.action is not Action.SKIP} or {scaler.own_schedule}
    gaps = (missed_step(past(one), grace) for one in in_use) if is_dated else ()
    missed = min((span.start for span in gaps if span), default=None)

    def of(step: Step) -> WorkloadStatus:
        since = pending_since(scaler, step, past(schedule_of(step)), last_applied) if is_pending(step) else None
        overdue, alarm = since is not None and now - since > grace, alarms.of(step.workload) if alarms else None
        return WorkloadStatus(step, next_change(scaler, step), conflict(scaler, step), since, overdue, alarm)

    alarmed = _with_alarms(report, alarms) if alarms else report
    return ScalerStatus(alarmed, last_applied, missed, tuple(map(of, steps)))


def _left_asleep(reader: Reader, report: Report, step: Step, owners: Set[str]) -> str | None:
    """A pass does not read the holds of a workload that is not its own."""
    scaler, workload, overrides = report.scaler, step.workload, step.overrides
    if workload.owner is not None and workload.owner not in owners:
        overrides = read_overrides(workload, reader.namespace(workload.namespace, 0), scaler.now, scaler.zone)
    return left_asleep(scaler, step, overrides, owners)


def _with_alarms(report: Report, alarms: Alarms) -> Report:
    def alarmed(step: Step) -> Step:
        if (alarm := alarms.of(step.workload)) is None:
            return step
        # The warning about a workload that is left alone says no more than its alarm.
        failure, warning = " ".join(filter(None, (step.failure, alarm))), step.warning if step.state else None
        return replace(step, failure=failure, warning=warning)

    steps = tuple(map(alarmed, report.steps))
    return replace(report, steps=steps, warnings=(*report.warnings, *alarms.warnings()))
