"""Applies an override, with a pass's own conditional writes."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from tidescale.engine.apply import apply_steps
from tidescale.engine.override_search import Search
from tidescale.engine.override_wait import Wait, apply_and_wait
from tidescale.engine.wording import bounds_change, count_change, grouped
from tidescale.kube.author import read_author
from tidescale.kube.cluster import Cluster
from tidescale.kube.writer import ClusterWriter
from tidescale.plan.labels import DECLARED_BY
from tidescale.plan.override import Override, Verb, plan_override
from tidescale.plan.planner import release_orphan
from tidescale.plan.selection import Selection
from tidescale.plan.step import Action, Step
from tidescale.plan.user_overrides import EXCLUDE, HOLD_UNTIL, Note, read_overrides
from tidescale.plan.workload import Workload
from tidescale.schedule.instants import format_instant

_NEW_FOR = timedelta(hours=3)
"""Longer than the time between two runs of an hourly job that is late."""


@dataclass(frozen=True)
class OverrideReport:
    namespace: str
    """`*` for all."""
    steps: tuple[Step, ...]
    warnings: tuple[str, ...]
    """Those that concern no single workload; likewise `failures`."""
    failures: tuple[str, ...]
    note: Note

    def all_warnings(self) -> list[str]:
        return [*self.warnings, *grouped(self.steps, lambda step: step.warning)]

    def all_failures(self) -> list[str]:
        return [*self.failures, *grouped(self.steps, lambda step: step.failure)]

    def left_alone(self) -> list[str]:
        return grouped(self.steps, lambda step: step.reason if step.action is Action.SKIP and not step.failure else "")


def apply_override(
    cluster: Cluster,
    override: Override,
    selection: Selection,
    dry_run: bool = False,
    confirm: Callable[[Sequence[Step]], None] | None = None,
    wait: Wait | None = None,
) -> OverrideReport:
    """`confirm` is shown the steps that would write, and may raise. No other workload is written to afterwards."""
    releasing, overdue = override.verb is Verb.RELEASE, override.overdue_by is not None
    if override.until is not None and not dry_run:
        override = replace(override, note=replace(override.note, by=read_author(cluster)))
    search = Search(cluster, selection, releasing or overdue, to_zero=override.verb is Verb.SLEEP, labelled=overdue)
    seen = search.observe()
    observed = time.monotonic()
    namespaces = dict(seen.namespaces)

    def plan(workload: Workload) -> Step:
        if workload.stands_in and workload.autoscaler:
            return release_orphan(workload.autoscaler, override.now)
        return plan_override(override, workload, namespaces.get(workload.namespace), bool(selection.named))

    def plan_again(waited_until: float, workload: Workload) -> Step:
        if waited_until > observed and (fresh := cluster.namespace(workload.namespace, waited_until)):
            namespaces[fresh.name] = fresh
        return plan(workload)

    def take(steps: list[Step]) -> list[Step]:
        shared = _relied_on(steps)
        if wait:
            applied = apply_and_wait(cluster, steps, plan_again, shared, wait)
        else:
            applied = apply_steps(ClusterWriter(cluster), steps, plan_again, shared, override.ready_timeout)
        taken = {str(step.workload): step for step in applied}
        return [
            with_overrides(taken.get(str(step.workload)) or step.failed("it was deleted meanwhile.")) for step in steps
        ]

    def with_overrides(step: Step) -> Step:
        namespace = namespaces.get(step.workload.namespace)
        return replace(step, overrides=read_overrides(step.result, namespace, override.now, override.zone))

    steps = [*map(plan, seen.workloads), *(release_orphan(stray, override.now) for stray in seen.orphans if releasing)]
    if not dry_run:
        if confirm and (writing := [step for step in steps if step.writes]):
            confirm(writing)
            # An answer can take long, and a hold or an exclusion on a namespace changes no workload's version.
            answered = time.monotonic()
            read = cluster.each(lambda name: cluster.namespace(name, answered), list(namespaces))
            namespaces |= {one.name: one for one in read if one is not None}
            steps = [plan(step.workload) if step.writes else step for step in steps]
        steps = take(steps)
        search.warnings += leave_events(cluster, override.verb, override.note, steps)
    warnings = (*search.warnings, *search.gaps, *_taken_again(steps), *_not_taken_yet(override, steps))
    outcome = OverrideReport(search.namespace, tuple(steps), warnings, tuple(search.failures), override.note)
    # Nothing to lift, to release or to catch up on is a success, so that those can be repeated.
    idle = all(step.action is Action.SKIP for step in steps) and (override.until is not None or not steps)
    if idle and not overdue and not outcome.all_failures():
        cause = f"there is nothing to {override.verb}. Check the context, the namespace and the selector."
        if override.verb is Verb.WAKE and any(step.workload.owner is None for step in steps):
            cause += " To hold a workload that no scaler manages yet, name the workload, or use `tidescale keep-awake`."
        return replace(outcome, failures=(cause,))
    return outcome


def changes(step: Step, marks: bool = True) -> str:
    """What a step does, but for the hold that it sets. Without `marks`, only to the count and the bounds."""
    workload = step.workload
    lifts = step.relabel.get(HOLD_UNTIL, "") is None and HOLD_UNTIL in {*workload.labels, *workload.annotations}
    more = ("hold removed" if lifts else None, "excluded" if EXCLUDE in step.relabel else None) if marks else ()
    return ", ".join(filter(None, (count_change(step), bounds_change(step), *more)))


def _relied_on(steps: list[Step]) -> set[str]:
    """The namespaces with a lower order than one that the same scaler has elsewhere. Its targets are not known here."""
    orders: dict[str | None, set[tuple[int, str]]] = {}
    for step in steps:
        if step.order is not None:
            orders.setdefault(_ordered_by(step.workload), set()).add((step.order, step.workload.namespace))
    return {
        namespace
        for scopes in orders.values()
        for order, namespace in scopes
        if any(order < higher and namespace != other for higher, other in scopes)
    }


def _ordered_by(workload: Workload) -> str | None:
    """Its scaler; or for a declared workload its project and stack, as far as the hint in its owner id tells them."""
    if workload.owner and DECLARED_BY in workload.labels:
        return ".".join(workload.owner.rpartition("-")[0].split(".")[:2])
    return workload.owner


def _taken_again(steps: list[Step]) -> list[str]:
    released = (step for step in steps if step.action is Action.RELEASE and step.writes and not step.overrides.excluded)
    owners = sorted({step.workload.owner for step in released if step.workload.owner and not step.workload.stands_in})
    return [
        f"if the scaler {owner} still runs, its next pass takes its workloads again and applies its schedule. To "
        f"prevent that, release the workloads by name with --exclude, or label their namespace {EXCLUDE}=true."
        for owner in owners
    ]


def _not_taken_yet(override: Override, steps: list[Step]) -> list[str]:
    """Without the stack, nothing tells whether a scaler will want a workload that is newer than its last pass."""
    scaled = {step.workload.namespace for step in steps if step.workload.owner}

    def warning(step: Step) -> str:
        workload = step.workload
        is_new = workload.created is not None and override.now - workload.created < _NEW_FOR
        is_open = step.action is Action.SKIP and not (workload.owner or step.failure or step.overrides.excluded)
        text = f"it is new, so the next pass may yet take it. To cover it too, {override.verb} it by name."
        return text if is_new and is_open and workload.namespace in scaled else ""

    return grouped(steps, warning) if override.until and override.verb in (Verb.WAKE, Verb.HOLD) else []


def leave_events(cluster: Cluster, command: str, note: Note, steps: Sequence[Step], marks: bool = True) -> list[str]:
    """Returns a warning, if there is one. `marks` is as for `changes`."""
    writer, correlation_id, asked = ClusterWriter(cluster), secrets.token_hex(4), f" ({note})" if str(note) else ""

    def message(step: Step) -> tuple[Workload, str]:
        held = f", held until {format_instant(end)}" if marks and (end := step.overrides.fixed_end) else ""
        return step.workload, f"tidescale {command}: {changes(step, marks)}{held}{asked} [{correlation_id}]"

    error = writer.leave_events([message(step) for step in steps if step.writes], "ScaleOverride", correlation_id)
    return [f"could not leave Events: {error}"] if error else []
