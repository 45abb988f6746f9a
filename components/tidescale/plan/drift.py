"""How a workload stands against its schedule: since when a change has been waiting, and who else has a hand in it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby

from tidescale.plan.autoscaling import changed_by, is_paused_by_another
from tidescale.plan.labels import APPLIED
from tidescale.plan.sizing import sized
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Action, Step
from tidescale.plan.workload import FieldManager
from tidescale.schedule import Replicas
from tidescale.schedule.spans import Span

_SKEW = timedelta(minutes=5)


def is_pending(step: Step) -> bool:
    return step.rescales and step.failure is None


def pending_since(scaler: Scaler, step: Step, past: Sequence[Span], last_applied: datetime | None) -> datetime:
    """The earliest instant from which, without a break, a pass would have had to change the workload.

    `past` is its schedule up to now. Whatever a pass has to do arose after the last one, or that would have done it.
    """
    workload = step.workload
    starts = [last_applied, workload.created]
    if step.action is Action.SCALE:
        hold = step.overrides.last_hold
        starts += [_due_since(scaler, step, past), hold.until if hold else None]
        starts.append(workload.created + scaler.grace if workload.is_at_its_original else None)
    # What lies well ahead was stamped by another clock than the one that TIDESCALE_NOW has set.
    known = [start for start in starts if start is not None and start <= scaler.now + _SKEW]
    return min(max(known, default=scaler.now), scaler.now)


def skipped_time(now: datetime, wall_clock: datetime, last_applied: datetime | None) -> timedelta:
    """How far TIDESCALE_NOW has moved since the last pass, which the cluster's own timestamps do not show."""
    return now - last_applied if last_applied and abs(now - wall_clock) > _SKEW else timedelta(0)


def missed_step(past: Sequence[Span], grace: timedelta) -> Span | None:
    """The first step that came and went with no pass. `past` runs from the last one, or from later, until now.

    The counts do not show it once the schedule has come round again.
    """
    steps = [list(same) for _, same in groupby(past, key=lambda span: span.replicas)]
    return next((same[0] for same in steps[1:-1] if same[-1].end - same[0].start > grace), None)


def next_change(scaler: Scaler, step: Step) -> datetime | None:
    """When what is due for this workload can next change."""
    until = (step.schedule or scaler.own_schedule).due.until
    if step.action is Action.SCALE:
        return until
    if step.action is Action.SPARE and step.overrides.held_until is None and step.state is not None:
        end = step.workload.created + scaler.grace
        return end if end > scaler.now else until
    return step.overrides.held_until


def conflict(scaler: Scaler, step: Step) -> str | None:
    workload, autoscaler = step.workload, step.workload.autoscaler
    if workload.owner not in (None, scaler.owner):
        return f"the scaler {workload.owner} has it"
    if autoscaler and is_paused_by_another(autoscaler):
        return f"someone else has paused its {autoscaler}"
    if autoscaler and (managers := changed_by(autoscaler)) is not None:
        return f"{_who(managers)} changed the bounds of its {autoscaler}"
    applied = workload.saved.get(APPLIED)
    # An autoscaler that has lifted its workload from our count is only doing its job.
    if applied not in (None, str(workload.replicas)) and (autoscaler is None or applied == "0"):
        return f"{_who(workload.managers)} changed its count from {applied} to {workload.replicas}"
    return None


def _due_since(scaler: Scaler, step: Step, past: Sequence[Span]) -> datetime:
    """A change of the schedule does not excuse a workload that was already behind."""
    declared = scaler.declared.original_for(step.workload) if scaler.declared else None
    blank = replace(step, replicas=step.workload.replicas, state=None, autoscaler=None, left_to_keda=None)
    behind: dict[Replicas, bool] = {}
    since = scaler.now
    for span in reversed(past):
        if span.replicas not in behind:
            behind[span.replicas] = sized(blank, span.replicas, scaler.owner, declared).rescales
        if not behind[span.replicas]:
            break
        since = span.start
    return since


def _who(managers: Sequence[FieldManager]) -> str:
    return " or ".join(sorted({manager.name for manager in managers if manager.name})) or "someone else"
