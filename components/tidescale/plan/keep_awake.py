"""Decides what one `keep-awake` does to one workload: hold it, wake it, and at the end leave it.

The hold goes first, in a write of its own, so that no pass comes between the writes of a wake. What is to be put back
is on the workload, so that whichever `keep-awake` ends last can do it.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

from tidescale.plan.autoscaling import changed_by, effective, is_paused_by_another
from tidescale.plan.deadline import read_deadline
from tidescale.plan.holds import ended_keep_awakes, with_keep_awake, without_keep_awake
from tidescale.plan.labels import APPLIED, DECLARED_BY, ORDER, ORIGINAL, SUBJECT, UNTIL, write_order, write_pair
from tidescale.plan.missed_runs import with_missed_runs
from tidescale.plan.override import order_of, scaler_of, with_fresh_deadline, without_shrinking
from tidescale.plan.sizing import sized
from tidescale.plan.step import Action, Step
from tidescale.plan.user_overrides import (
    NO_OVERRIDES,
    WOKEN_FROM,
    Note,
    UserOverrides,
    hold_label,
    keep_awake_labels,
    read_overrides,
)
from tidescale.plan.workload import SCALED_OBJECT, Namespace, Workload
from tidescale.schedule import Bounds, Decision, Share

_WOKEN_FROM = re.compile(r"(?P<low>[0-9]{1,6})(?:-(?P<high>[1-9][0-9]{0,5}))?(?:\.(?P<hold>[0-9]{8}T[0-9]{6}Z))?")


@dataclass(frozen=True)
class KeepAwake:
    key: str
    """The label of its hold."""
    note: Note
    now: datetime
    until: datetime
    zone: tzinfo = UTC

    def hold(self, workload: Workload, namespace: Namespace | None) -> Step:
        """Sets the hold, or renews it."""
        step, overrides = self._step(workload, Action.SPARE), self._overrides(workload, namespace)
        if workload.deleting or workload.may_be_copy:
            return replace(step, action=Action.SKIP)
        if scaler_of(workload) is None and self.key not in workload.labels:
            is_idle = workload.controller or workload.inert or workload.behaviour.is_budget
            # A hold would keep it from the pass that gives it its original. It is held once that has come.
            if _is_born_asleep(workload):
                step = step.warned("no scaler has it yet, so its own count is not known. It is woken after a pass.")
            if is_idle or overrides.excluded or step.warning or DECLARED_BY in workload.labels:
                return replace(step, action=Action.SKIP)
        step = with_keep_awake(step, self.key, self.until, self.note)
        step = without_keep_awake(step, ended_keep_awakes(workload, self.now) - {self.key})
        if WOKEN_FROM not in workload.labels and self.must_wake(workload) and self._raised(workload).rescales:
            step = replace(step, relabel={**step.relabel, WOKEN_FROM: _woken_from(workload, overrides)})
        return step

    def must_wake(self, workload: Workload) -> bool:
        """Once it is held, a count that someone else lowers stays: the command may be testing just that."""
        raised = self._raised(workload)
        if not self._holds(workload):
            return raised.rescales or raised.failure is not None
        autoscaler = workload.autoscaler
        if autoscaler and APPLIED in autoscaler.labels and raised.writes_autoscaler and changed_by(autoscaler) is None:
            return raised.rescales
        return raised.rescales and workload.saved.get(APPLIED) == str(workload.replicas)

    def wake(self, workload: Workload, namespace: Namespace | None) -> Step:
        if self.key not in workload.labels or workload.deleting:
            return replace(self._step(workload, Action.SKIP), order=None)
        step, autoscaler = self._raised(workload), workload.autoscaler
        if autoscaler and is_paused_by_another(autoscaler):
            return step.warned(f"someone else has paused its {autoscaler}, so it stays as it is.")
        if autoscaler and autoscaler.kind == SCALED_OBJECT and step.rescales and step.expected == 0:
            step = step.warned("KEDA keeps it at 0 until a trigger is active.")
        step = with_missed_runs(step, self.now, None)
        return replace(step, overrides=self._overrides(step.result, namespace))

    def leave(self, workload: Workload, namespace: Namespace | None) -> Step:
        """Removes the hold. The last `keep-awake` on a workload also puts it back."""
        step = self._step(workload, Action.SPARE)
        if self.key not in workload.labels or workload.deleting:
            return replace(step, action=Action.SKIP, order=None)
        ended = ended_keep_awakes(workload, self.now) | {self.key}
        step = without_keep_awake(step, ended)
        overrides = self._overrides(step.result, namespace)
        if (before := _WOKEN_FROM.fullmatch(workload.labels.get(WOKEN_FROM, ""))) is None:
            reason = ""
        elif not (reason := self._why_it_stays_up(_as_if_saved(workload), overrides, before["hold"]) or ""):
            back = _put_back(self._step(workload, Action.SCALE), int(before["low"]), int(before["high"] or 0))
            if back.deletes_volumes:
                reason = "shrinking it would delete volumes, which keep-awake never does"
            elif back.failure:
                step = step.warned(f"it was not put back: {back.failure}")
            elif back.change <= 0:
                back = without_keep_awake(with_missed_runs(back, self.now, None), ended)
                return replace(back, overrides=overrides)
        step = replace(step, reason=reason, order=None, overrides=overrides)
        return step if overrides.holds else with_fresh_deadline(step, self.now)

    def _why_it_stays_up(self, workload: Workload, overrides: UserOverrides, hold_then: str | None) -> str | None:
        if any(hold.is_keep_awake for hold in overrides.holds):
            return "another keep-awake still holds it"
        if scaler_of(workload) is None or overrides.excluded or not workload.has_saved_original:
            return "no scaler would wake it again"
        if overrides.unreadable:
            return overrides.unreadable
        deadline = read_deadline(workload, NO_OVERRIDES)
        if deadline.doubt or deadline.unreadable:
            return "its labels do not tell what is due"
        if hold := overrides.other_hold:
            return None if hold_label(hold.until) == hold_then else "someone has held it since it was woken"
        return "it may be due to be up by now" if deadline.until and deadline.until <= self.now else None

    def _raised(self, workload: Workload) -> Step:
        """As `wake` does it, but with the end of the schedule's step as it is, which may be never."""
        step, owner, autoscaler = self._step(workload, Action.SCALE), scaler_of(workload), workload.autoscaler
        if owner is None or not workload.has_saved_original or (autoscaler and is_paused_by_another(autoscaler)):
            return step
        if SUBJECT not in workload.labels:  # an older release does not say when its step ends
            step = replace(step, until=hold_label(self.now))
        raised = without_shrinking(sized(step, Share("100%"), owner), owner)
        if raised.state and raised.state.original is None:
            # A switch that is on has no saved original. Putting it back needs these two all the same.
            raised = replace(raised, relabel={UNTIL: step.until, ORDER: write_order(step.order)})
        return raised if raised.rescales or raised.failure else step

    def _holds(self, workload: Workload) -> bool:
        return keep_awake_labels(workload).get(self.key, self.now) > self.now

    def _overrides(self, workload: Workload, namespace: Namespace | None) -> UserOverrides:
        return read_overrides(workload, namespace, self.now, self.zone)

    def _step(self, workload: Workload, action: Action) -> Step:
        until = workload.labels.get(UNTIL)
        return Step(workload, action, "", workload.replicas, order=order_of(_as_if_saved(workload)), until=until)


def with_what_is_due(step: Step, due: Decision, now: datetime) -> Step:
    """For a pass's step on a held workload. A `keep-awake` knows no schedule, and that may change while it runs.

    So `tidescale/until` goes on saying for how long what was there before the wake is enough.
    """
    workload = step.workload
    before = _WOKEN_FROM.fullmatch(workload.labels.get(WOKEN_FROM, ""))
    if before is None or step.overrides.other_hold or not _as_if_saved(workload).has_saved_original:
        return step
    blank = Step(workload, Action.SCALE, "", workload.replicas)
    back = _size(_put_back(blank, int(before["low"]), int(before["high"] or 0)).result)
    wanted = _size(sized(blank, due.replicas, scaler_of(workload)).result)
    if back[0] < wanted[0] or back[-1] < wanted[-1]:
        return replace(step, relabel={UNTIL: min(hold_label(now), workload.labels.get(UNTIL, hold_label(now)))})
    return replace(step, relabel={UNTIL: hold_label(due.until) if due.until else None})


def _is_born_asleep(workload: Workload) -> bool:
    """As a copy of a sleeper is, or a replacement that Pulumi has given the sleeper's count."""
    return not workload.is_at_its_original or workload.declared_at_birth not in (None, workload.replicas)


def _as_if_saved(workload: Workload) -> Workload:
    """For reading the deadline and the order of a switch that a `keep-awake` has turned on."""
    if workload.has_saved_original or not workload.behaviour.is_switch or WOKEN_FROM not in workload.labels:
        return workload
    return replace(workload, labels={**workload.labels, ORIGINAL: "1"})


def _woken_from(workload: Workload, overrides: UserOverrides) -> str:
    """Its size; and the end of the hold that was keeping that, if there is one."""
    size, hold = "-".join(map(str, _size(workload))), overrides.other_hold
    return f"{size}.{hold_label(hold.until)}" if hold else size


def _size(workload: Workload) -> tuple[int, ...]:
    """Its count; or its autoscaler's bounds, unless it is asleep."""
    if (autoscaler := workload.autoscaler) is None:
        return (workload.replicas,)
    return (0,) if workload.saved.get(APPLIED) == "0" or autoscaler.paused_at is not None else effective(autoscaler)


def _put_back(step: Step, low: int, high: int) -> Step:
    """As a pass would, so that a count which was deployed meanwhile becomes the original. `high` is 0 for a count."""
    owner = scaler_of(step.workload)
    if not high:
        return sized(step, low, owner)
    step = sized(step, Bounds(min=min(low, high), max=high), owner)
    after = step.autoscaler
    if after is None or ORIGINAL not in after.labels or effective(after)[0] <= low:
        return step
    # A share had taken the floor lower than a ceiling does.
    bounds = low, after.bounds[1]
    return replace(step, autoscaler=replace(after, bounds=bounds, labels={**after.labels, APPLIED: write_pair(bounds)}))
