"""The pass. It compares what is due with what the cluster holds, so a late, repeated or cut-off one is harmless."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from tidescale.engine.apply import apply_steps
from tidescale.engine.handover import Peers
from tidescale.engine.headless import Resized, follow_sets
from tidescale.engine.observe import Observer
from tidescale.engine.preview import PreviewState
from tidescale.engine.registry import Registry
from tidescale.engine.report import Report
from tidescale.engine.scopes import former_scopes, history_after, is_gone, judge_unlisted, with_known_kinds
from tidescale.engine.stored import History
from tidescale.engine.wording import erasure
from tidescale.kube.errors import NeverSleepsError
from tidescale.kube.interfaces import Reader, Writer
from tidescale.plan.budgets import in_light_of
from tidescale.plan.planner import release_orphan
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Action, Plan, Step
from tidescale.plan.target import literal_namespaces, reaches, scopes
from tidescale.plan.workload import Observation, Workload

_FRESH = 1.0
"""For how many seconds a namespace's holds and exclusions are taken as known, when a step is planned again."""
_MOST_WARNED = 10
"""How many workloads of a namespace get an Event for the same bad choice."""


@dataclass(frozen=True)
class Pass:
    reader: Reader
    writer: Writer | None
    """Without one, it only observes."""
    registry: Registry
    preview: PreviewState | None
    since: float

    def run(self, scaler: Scaler, history: History) -> Report:
        scaler, kind_errors = with_known_kinds(self.reader, scaler, self.since)
        observer = Observer(self.reader, scaler, self.since)
        # A kind that is gone from the cluster leaves nothing to release.
        observer.failures += (str(error) for error in kind_errors if not (scaler.leaving and is_gone(error)))
        wanted = scopes(scaler.targets) | former_scopes(self.reader, history.held | history.searched, observer)
        seen, observed = observer.observe(wanted), time.monotonic()
        plan, writer = self._plan(scaler, seen), self.writer
        steps = self._apply(writer, scaler, plan, seen, observed) if writer else list(plan.steps)
        remembered = history_after(history, observer, steps, wanted, writer is not None)
        judge_unlisted(observer, history)
        resized = Resized()
        if name := scaler.headless_services:
            resized = follow_sets(self.reader, writer, name, _namespaces(scaler, seen, steps), steps)
        warnings = (*plan.warnings, *observer.warnings, *resized.warnings, *_exposed_namespaces(seen, steps))
        failures = (*observer.failures, *resized.failures)
        report = Report(
            scaler, writer is not None, tuple(steps), warnings, failures, remembered, tuple(resized.changes)
        )
        if seen.unlisted and failures:
            report = replace(report, is_partial=True)
        if refusals := tuple(str(error) for error in kind_errors if isinstance(error, NeverSleepsError)):
            report = replace(report, refusals=refusals)
        return _with_events(writer, report) if writer and scaler.events else report

    def _plan(self, scaler: Scaler, seen: Observation) -> Plan:
        # Peers matter only to a scaler that lets go of a workload, or meets another's.
        settled = all(one.owner in (None, scaler.owner) and _wants(scaler, one, seen) for one in seen.workloads)
        peers = Peers() if settled and not self.preview and not scaler.leaving else self._peers()
        seen = peers.with_duties(self.reader, scaler, seen, self.since)
        if self.preview:
            return self.preview.plan(scaler, seen, peers.accepted)
        plan = peers.plan(scaler, seen, takes=self.writer is not None)
        if self.writer and not scaler.leaving and any(_might_be_wanted(scaler, step, seen) for step in plan.steps):
            self.registry.wait_for_others()
            peers = self._peers()
            return peers.plan(scaler, peers.with_duties(self.reader, scaler, seen, self.since), takes=True)
        return plan

    def _apply(self, writer: Writer, scaler: Scaler, plan: Plan, seen: Observation, observed: float) -> list[Step]:
        def plan_again(not_before: float, workload: Workload) -> Step | None:
            writer.doubt(not_before)
            step = plan_alone(not_before, workload)
            return step and writer.admit(step)

        def plan_alone(not_before: float, workload: Workload) -> Step | None:
            if workload.stands_in and workload.autoscaler:
                return release_orphan(workload.autoscaler, scaler.now) if workload.owner == scaler.owner else None
            namespace = seen.namespaces.get(workload.namespace)
            if namespace is not None and (since := max(not_before, time.monotonic() - _FRESH)) > observed:
                namespace = writer.cluster.namespace(namespace.name, since) or namespace
            return self._peers().plan_step(scaler, workload, namespace)

        steps = list(filter(None, (writer.admit(step) for step in plan.steps if not step.workload.covers)))
        taken = apply_steps(writer, steps, plan_again, literal_namespaces(scaler.targets), scaler.ready_timeout)
        if not any(step.workload.covers for step in plan.steps):
            return taken
        # Budgets come last, and follow what has become of their workloads.
        by_uid = {step.workload.uid: step for step in taken}
        budgets = (
            plan_again(observed, in_light_of(step.workload, by_uid)) for step in plan.steps if step.workload.covers
        )
        return taken + apply_steps(writer, list(filter(None, budgets)), plan_again, set(), None)

    def _peers(self) -> Peers:
        return Peers.on(self.registry, self.reader)


def _with_events(writer: Writer, report: Report) -> Report:
    """They come last, so that they never delay a change."""
    scaler = report.scaler
    said = [(one.workload, f"tidescale {scaler.name}: {report.change(one)}") for one in report.steps if one.rescales]
    error = writer.leave_events(said, "ScheduledScale", scaler.correlation_id)
    if warned := _warnings_for_teams(report):
        error = writer.leave_events(warned, "InvalidSchedule", scaler.correlation_id, warning=True) or error
    if error:
        warning = f"could not leave Events (events=False turns them off): {error}"
        return replace(report, warnings=(*report.warnings, warning))
    return report


def _warnings_for_teams(report: Report) -> list[tuple[Workload, str]]:
    told: Counter[tuple[str, str]] = Counter()
    warnings = []
    for workload, problem in report.bad_choices():
        told[workload.namespace, problem] += 1
        if told[workload.namespace, problem] <= _MOST_WARNED:
            warnings.append((workload, f"tidescale {report.scaler.name}: {problem}"))
    return warnings


def _wants(scaler: Scaler, workload: Workload, seen: Observation) -> bool:
    return scaler.target_for(workload, seen.namespaces.get(workload.namespace)) is not None


def _might_be_wanted(scaler: Scaler, step: Step, seen: Observation) -> bool:
    """Whether a release would undo what another scaler, not heard of yet, may want to keep."""
    undoes = step.action is Action.RELEASE and (step.change != 0 or step.writes_autoscaler)
    return undoes and not step.workload.stands_in and not _wants(scaler, step.workload, seen)


def _exposed_namespaces(seen: Observation, steps: Iterable[Step]) -> list[str]:
    """No scaler's role can write to a namespace, so only its user can make such a mark safe."""
    found = (seen.namespaces.get(name) for name in sorted({step.workload.namespace for step in steps}))
    return [
        f"namespace/{one.name}: {erasure(one.ownership)} Put it in the namespace's manifest; or remove it, and set it "
        "again with the flag --field-manager=by-hand."
        for one in found
        if one and one.ownership.exposed
    ]


def _namespaces(scaler: Scaler, seen: Observation, steps: Iterable[Step]) -> set[str]:
    known = seen.namespaces.keys() | literal_namespaces(scaler.targets)
    reached = {name for name in known if any(reaches(one, name, seen.namespaces.get(name)) for one in scaler.targets)}
    return reached | {step.workload.namespace for step in steps}
