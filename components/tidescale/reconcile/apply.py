"""Executes a plan in its order."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tidescale.plan.order import alike, has_shrunk, is_ready, waits_for
from tidescale.plan.scaler import Scaler
from tidescale.plan.step import Plan, Step
from tidescale.plan.target import literal_namespace
from tidescale.plan.workload import Workload
from tidescale.reconcile.progress import Progress
from tidescale.reconcile.write import carry_out
from tidescale.schedule.durations import format_duration

if TYPE_CHECKING:
    from tidescale.kube.cluster import Cluster

_LONGEST_PAUSE = 1.0
"""Without any change, to notice a timeout and to try a failed list again."""


@dataclass(eq=False)
class _Group:
    """Steps that wait, and are waited for, together."""

    planned: Step
    steps: list[Step]
    written: bool = False
    deadline: float | None = None
    unsettled: list[Workload] | None = None


def apply_plan(
    cluster: "Cluster", scaler: Scaler, plan: Plan, plan_again: Callable[[float, Workload], Step | None]
) -> list[Step]:
    """The steps as they were taken. A step that failed, or that others waited for in vain, says so.

    `plan_again` is also given the end of the last wait, however short that was: what it knows must be no older.
    """
    shared = {name for target in scaler.targets if (name := literal_namespace(target))}
    groups = [_Group(steps[0], steps, written=not any(step.writes for step in steps)) for steps in alike(plan.steps)]
    ordered = len({step.order for step in plan.steps} - {None}) > 1
    waiting = {
        group: [other for other in groups if ordered and waits_for(group.planned, other.planned, shared)]
        for group in groups
        if not group.written
    }
    waited_until = 0.0
    with Progress(cluster, len({step.workload.namespace for step in plan.steps})) as progress:
        while waiting:
            free = [group for group, awaited in waiting.items() if all(other.unsettled == [] for other in awaited)]
            if free:
                _write(cluster, free, functools.partial(plan_again, waited_until), waited_until > 0)
                waiting = {group: awaited for group, awaited in waiting.items() if not group.written}
                continue
            watched = {
                other: group.planned.change > 0
                for group, awaited in waiting.items()
                for other in awaited
                if other.written and other.unsettled != []
            }
            if not _watch(progress, scaler, watched):
                progress.wait(_LONGEST_PAUSE)
            waited_until = time.monotonic()
    return sorted((step for group in groups for step in group.steps), key=lambda step: str(step.workload))


def _write(
    cluster: "Cluster", groups: list[_Group], plan_again: Callable[[Workload], Step | None], waited: bool
) -> None:
    work = [(group, step) for group in groups for step in group.steps if step.writes]
    taken = cluster.each(lambda item: carry_out(cluster, item[1], plan_again, waited), work)
    for group in groups:
        group.steps, group.written = [step for step in group.steps if not step.writes], True
    for (group, _), step in zip(work, taken, strict=True):
        if step is not None:
            group.steps.append(step)


def _watch(progress: Progress, scaler: Scaler, groups: dict[_Group, bool]) -> bool:
    """Look once at groups that others wait for, to wake (True) or to sleep. Returns whether any is out of the way."""
    began = time.monotonic()
    present = progress.look([step for group in groups for step in group.steps if step.failure is None])
    for group, waking in groups.items():
        settled = is_ready if waking else has_shrunk
        now = ((present.get(step.workload.uid), step) for step in group.steps if step.failure is None)
        group.unsettled = [one for one, step in now if one is not None and not settled(one, step)]
        group.deadline = group.deadline or began + scaler.ready_timeout.total_seconds()
        if group.unsettled and began >= group.deadline:
            late = {one.uid: _too_late(scaler, one, waking) for one in group.unsettled}
            group.steps = [replace(step, failure=late.get(step.workload.uid, step.failure)) for step in group.steps]
            group.unsettled = []
    return any(not group.unsettled for group in groups)


def _too_late(scaler: Scaler, workload: Workload, waking: bool) -> str:
    if waking:
        state, then = f"had {workload.ready_pods} of {workload.replicas} pods ready", "higher orders were woken"
    else:
        state, then = f"still had {workload.pods} pods", "lower orders were scaled down"
    blocker = workload.blocker(workload.replicas)
    return (
        f"it {state} after {format_duration(scaler.ready_timeout)}"
        f"{f', stalled behind {blocker}' if blocker else ''}, so the {then} anyway. "
        f"See why with `kubectl describe {workload.kubectl_name}`, or raise ready_timeout."
    )
