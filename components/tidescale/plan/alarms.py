"""Workloads that should be up and are not, although no change is waiting for a pass."""

from collections.abc import Set
from datetime import datetime, timedelta

from tidescale.plan.autoscaling import is_paused_by_another, is_zero
from tidescale.plan.sizing import sized
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Action, Step
from tidescale.plan.user_overrides import UserOverrides
from tidescale.plan.workload import Workload
from tidescale.schedule import Replicas, Share
from tidescale.schedule.durations import format_duration


def down_for(step: Step, wall_clock: datetime) -> timedelta | None:
    """How long a workload of ours that is to stay up has lacked its pods.

    The cluster stamps by the real time, so `wall_clock` must not be the one that TIDESCALE_NOW has set.
    """
    workload = step.workload
    if step.action not in (Action.SCALE, Action.SPARE) or not step.expected or workload.problem:
        return None
    if workload.outage is None or workload.ready_pods >= workload.replicas:
        return None
    return max(wall_clock - workload.outage.since, timedelta(0))


def about_outage(workload: Workload, lasted: timedelta, cause: str | None = None) -> str:
    cause = (workload.outage.cause if workload.outage else None) or cause
    had = f"only {workload.ready_pods} of its {workload.replicas} pods" if workload.ready_pods else "no ready pod"
    why = f" ({cause.rstrip('.')})" if cause else ""
    return f"it has had {had} for {roughly(lasted)}{why}. See why with `kubectl describe {workload.kubectl_name}`."


def left_asleep(scaler: Scaler, step: Step, overrides: UserOverrides, owners: Set[str]) -> str | None:
    """Why no pass of this stack wakes a workload that is due to be up. `owners` are the ids of the stack's scalers."""
    workload, due = step.workload, (step.schedule or scaler.own_schedule).due.replicas
    is_foreign = workload.owner is not None and workload.owner not in owners
    # A pass warns whenever it keeps off a workload for a reason that nobody has chosen.
    if not (step.warning and step.state is None and (is_foreign or step.action is Action.SPARE)):
        return None
    if overrides.held_until or (workload.autoscaler and is_paused_by_another(workload.autoscaler)):
        return None
    count_is_lost = workload.downscaler is not None and workload.downscaler.count is None and workload.replicas == 0
    if not is_zero(due) and is_asleep(workload) and (count_is_lost or _rises(workload, due)):
        return f"it is due to be up, but is {step.warning}"
    return None


def is_asleep(workload: Workload) -> bool:
    """At zero, or below its original."""
    return workload.replicas == 0 or _rises(workload, Share("100%"))


def roughly(length: timedelta) -> str:
    seconds = max(0, int(length.total_seconds()))
    return format_duration(timedelta(seconds=seconds if seconds < 60 else seconds - seconds % 60))


def _rises(workload: Workload, due: Replicas) -> bool:
    step = sized(Step(workload, Action.SCALE, "", workload.replicas), due, workload.owner)
    before, after = workload.autoscaler, step.autoscaler
    unpauses = before is not None and after is not None and before.paused_at is not None and after.paused_at is None
    # A saved original that cannot be read is no sign that all is well.
    return step.change > 0 or unpauses or (step.failure is not None and workload.replicas == 0)
