"""Decides what `wake`, `sleep`, `hold`, `resume` and `release` do to one workload. They know no schedule.

A woken or slept count is saved as a pass would save it, so the first pass after the hold takes it for its own work.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum

from tidescale.plan.alarms import roughly
from tidescale.plan.autoscaling import effective, is_paused_by_another, only_raised
from tidescale.plan.deadline import read_deadline
from tidescale.plan.holds import (
    ended_keep_awakes,
    keep_awake_keys,
    with_hold,
    with_rescale_kept,
    with_rescale_noted,
    without_hold,
    without_keep_awake,
)
from tidescale.plan.labels import DECLARED_BY, OWNER, STATE_LABELS, UNTIL, StateLabels, read_order
from tidescale.plan.missed_runs import with_missed_runs
from tidescale.plan.sizing import released, sized
from tidescale.plan.step import Action, Step
from tidescale.plan.user_overrides import (
    EXCLUDE,
    HOLD_UNTIL,
    WOKEN_FROM,
    Hold,
    Note,
    UserOverrides,
    hold_label,
    read_overrides,
)
from tidescale.plan.workload import SCALED_OBJECT, Namespace, Workload
from tidescale.schedule import Bounds, Replicas, Share
from tidescale.schedule.instants import format_instant

_NO_SCALER = "no scaler has it"
_ABOVE = "its count or a bound is above its original. Run a pass or `tidescale release` to lower it."


class Verb(StrEnum):
    WAKE = "wake"
    SLEEP = "sleep"
    HOLD = "hold"
    RESUME = "resume"
    RELEASE = "release"


@dataclass(frozen=True)
class Override:
    verb: Verb
    now: datetime
    until: datetime | None = None
    """The end of the hold that `wake`, `sleep` and `hold` set, in whole seconds."""
    zone: tzinfo = UTC
    """For a hold without an offset. A pass reads that in its schedule's zone, which is not known here."""
    replicas: int | None = None
    """What to wake to, in place of the original."""
    exclude: bool = False
    allow_volume_deletion: bool = False
    overdue_by: timedelta | None = None
    """For a `wake` that sets no hold, and takes only what has waited for a pass for longer than this."""
    ready_timeout: timedelta | None = None
    """How long an order waits for the one below. Without it, there is no order."""
    note: Note = field(default_factory=Note)


def plan_override(override: Override, workload: Workload, namespace: Namespace | None, named: bool = True) -> Step:
    """What the command does not apply to is a failure if the workload was `named`, and is otherwise skipped."""
    return _Planner(override, workload, namespace, named).plan()


def has_state_labels(workload: Workload) -> bool:
    sources = (one for one in (workload, workload.autoscaler) if one and not one.is_copy)
    return any(label in one.labels for one in sources for label in STATE_LABELS)


def scaler_of(workload: Workload) -> str | None:
    """A manifest's word is not enough: it stays on a workload that has been released."""
    taken = workload.labels.get(OWNER) or (workload.autoscaler and workload.autoscaler.owner)
    return workload.owner if taken else None


def order_of(workload: Workload) -> int | None:
    """Only a saved original has its order beside it."""
    return read_order(workload.labels) if workload.has_saved_original else None


def with_fresh_deadline(step: Step, now: datetime) -> Step:
    """For the step that lifts a hold. No pass could act before now, so the workload is not overdue yet."""
    has_passed = step.until is not None and step.until < hold_label(now)
    return replace(step, relabel={**step.relabel, UNTIL: hold_label(now)}) if has_passed else step


@dataclass(frozen=True)
class _Planner:
    override: Override
    workload: Workload
    namespace: Namespace | None
    named: bool

    def plan(self) -> Step:
        verbs = {
            Verb.WAKE: self._wake if self.override.overdue_by is None else self._wake_overdue,
            Verb.SLEEP: self._sleep,
            Verb.HOLD: self._hold,
            Verb.RESUME: self._resume,
            Verb.RELEASE: self._release,
        }
        workload = self.workload
        if workload.deleting:
            step = self._decline("it is being deleted")
        elif workload.may_be_copy and not self.named:
            step = self._decline(
                f"{workload.controller} controls it, and may have copied its labels; name it to include it"
            )
        elif workload.is_copy and not has_state_labels(workload) and self.override.verb is Verb.RELEASE:
            step = replace(self._step(Action.SKIP), reason="its labels are copies of another object's")
        else:
            step = verbs[self.override.verb]()
        step = with_rescale_noted(with_missed_runs(step, self.override.now, self.override.until), self.override.now)
        if step.failure and not step.writes:
            step = replace(step, warning=None)
        elif step.writes and self.override.until is not None and not has_state_labels(self.workload):
            step = step.warned(f"{_NO_SCALER}, so the hold has no effect until a scaler targets it. Check the context.")
        return replace(step, overrides=self._overrides(step))

    @property
    def _owner(self) -> str | None:
        return scaler_of(self.workload)

    def _wake(self) -> Step:
        workload, owner, count = self.workload, self._owner, self.override.replicas
        autoscaler = workload.autoscaler
        if owner is None:
            if workload.replicas >= (count or 1):
                return self._hold()
            way = "`tidescale release` gives its original back" if has_state_labels(workload) else "Use kubectl"
            return self._decline(_NO_SCALER, f", so nothing would end the wake. {way}.")
        if autoscaler and is_paused_by_another(autoscaler):
            return self._decline(f"someone else has paused its {autoscaler}", ". Lift that pause.")

        # As a share, and not as `original`, so that the original stays saved while people may scale it by hand.
        due: Replicas = Share("100%") if count is None else Bounds(min=count) if autoscaler else count
        step = without_shrinking(sized(self._step(Action.SCALE), due, owner), owner)
        if step.failure:
            return step
        if autoscaler and autoscaler.kind == SCALED_OBJECT:
            if step.expected == 0:
                step = step.warned("KEDA keeps it at 0 until a trigger is active. For a floor, add --replicas.")
        elif step.expected == 0:
            # A hold would only keep it from the count that its schedule has for the morning.
            if (kind := workload.behaviour).is_switch:
                return self._decline(f"someone else has left it {kind.describe(0)}", ". Undo that with kubectl.")
            return self._decline("its original count is 0", ". Say how many with --replicas.")
        if workload.behaviour.is_switch and (count or 1) > 1 and self.named:
            step = step.warned("it is only on or off, so --replicas does not apply.")
        if workload.volume_loss and step.change > 0:
            step = step.warned("shrinking it again deletes volumes, which a pass does only with allow_volume_deletion.")
        # Under a `keep-awake`, a longer hold was set to keep the count from before that.
        return self._with_hold(step, replacing=step.rescales or WOKEN_FROM in workload.labels)

    def _wake_overdue(self) -> Step:
        """As a pass would if `original` were due. What that would lower keeps its labels, and so stays overdue."""
        workload, owner, now = self.workload, self._owner, self.override.now
        step = self._step(Action.SCALE)
        overrides = self._overrides(step)
        deadline = read_deadline(workload, overrides)
        skipped = replace(step, action=Action.SKIP, order=step.order if deadline.until else None)
        if deadline.unreadable:
            return skipped.failed(deadline.unreadable)
        if deadline.at is None or not deadline.has_passed(now):
            return replace(skipped, reason=deadline.doubt or "it is not overdue")
        if not deadline.has_passed(now, self.override.overdue_by or timedelta(0)):
            waited = roughly(now - deadline.at)
            return replace(skipped, reason=f"it has waited for {waited}, which is within the grace. Add --grace 0.")
        if overrides.unreadable is not None:
            return skipped.failed(f"{overrides.unreadable}.")

        saved = sized(step, Share("100%"), owner)
        if not _lowers(saved):
            return sized(step, "original", owner)
        if owner is not None and (raised := without_shrinking(saved, owner)).rescales:
            return raised.warned(f"it stays overdue, as {_ABOVE}")
        return replace(skipped, reason=_ABOVE)

    def _sleep(self) -> Step:
        autoscaler, owner = self.workload.autoscaler, self._owner
        step = self._with_hold(self._step(Action.SCALE), replacing=True)
        overrides = self._overrides(step)
        if overrides.excluded:
            return self._decline(f"it is excluded by {EXCLUDE}", ", so no scaler would wake it. Use kubectl.")
        if owner is None:
            return self._decline(_NO_SCALER, ", so nothing would wake it. Add it to a scaler, or use kubectl.")
        if autoscaler and is_paused_by_another(autoscaler):
            return self._decline(f"someone else has paused its {autoscaler}", ", so no scaler would wake it.")
        if self.workload.duty and not self.named:
            return self._decline(f"{self.workload.duty}, so it sleeps only if it is named")
        if self.workload.behaviour.is_budget and not self.named:
            return self._decline("the next pass lifts a budget whose workloads are shrunk")
        if self.workload.inert:
            return self._decline(self.workload.inert)
        if keeping := next((hold for hold in overrides.holds if hold.is_keep_awake), None):
            return step.failed(f"it stays awake, as {_about_keep_awake(keeping)}")
        if outlasting := self._held_beyond(overrides, self._until):
            return step.failed(f"no scaler would wake it in time, as {outlasting}")
        step = sized(step, 0, owner).warned(step.warning)
        if step.rescales:
            step = replace(step, until=min(filter(None, (step.until, hold_label(self._until)))))
        if step.deletes_volumes and not self.override.allow_volume_deletion:
            return step.failed(
                f"putting it to sleep would delete volumes, because {self.workload.volume_loss}, "
                "or add --allow-volume-deletion."
            )
        return step

    def _hold(self) -> Step:
        if self._owner is None and not self.named:
            return self._decline(_NO_SCALER)
        return self._with_hold(self._step(Action.SPARE), replacing=False)

    def _resume(self) -> Step:
        step = with_rescale_kept(without_hold(self._step(Action.SPARE)))
        step = without_keep_awake(step, ended_keep_awakes(self.workload, self.override.now))
        if not step.writes and self._owner is None and not self.named:
            return self._decline(_NO_SCALER)
        if self._overrides(step).excluded:
            excluded = (
                f"it is excluded by {EXCLUDE}. Remove that label or annotation from the workload or its namespace, "
                "with kubectl."
            )
            return replace(step, failure=f"not resumed, as {excluded}")
        if remaining := self._held_beyond(self._overrides(step), self.override.now):
            return replace(step, failure=f"not resumed, as {remaining}")
        if (autoscaler := self.workload.autoscaler) and is_paused_by_another(autoscaler):
            return replace(step, failure=f"not resumed, as someone else has paused its {autoscaler}. Lift that pause.")
        if read_overrides(self.workload, None, self.override.now, self.override.zone).held_until is not None:
            step = with_fresh_deadline(step, self.override.now)
        return step if step.writes else replace(step, action=Action.SKIP, reason="it has no hold")

    def _release(self) -> Step:
        step = without_keep_awake(without_hold(self._step(Action.RELEASE)), keep_awake_keys(self.workload))
        # A selection must not keep future scalers off every workload that it happens to reach.
        if self.override.exclude and (self.named or has_state_labels(self.workload)):
            step = replace(step, relabel={**step.relabel, EXCLUDE: "true"})
        if has_state_labels(self.workload):
            step = released(step, self.override.allow_volume_deletion)
        elif not step.writes:
            return replace(step, action=Action.SKIP, reason=_NO_SCALER, mends=self.workload.blocks_deploys)
        if DECLARED_BY in self.workload.labels and not step.failure:
            step = step.warned(
                f"it keeps the label {DECLARED_BY}, which is in its manifest and keeps other scalers off. If its "
                "stack is lost, remove the label with kubectl.",
            )
        return step

    def _with_hold(self, step: Step, replacing: bool) -> Step:
        """A longer hold of its own stays, unless the count that it was set to keep is being changed."""
        workload, until = self.workload, self._until
        own = read_overrides(workload, None, self.override.now, self.override.zone).other_hold
        if own is None or own.until <= until or replacing:
            step = with_hold(step, until, self.override.note)
            if own is not None and own.until > until:
                step = step.warned(f"this replaces its hold until {format_instant(own.until)}{_whose(own)}.")
        if self._needs_saving(step):
            # No pass saves it under the hold. A count set by hand meanwhile would otherwise become the original.
            applied = None if workload.autoscaler else workload.replicas
            step = replace(step, state=StateLabels(self._owner, workload.replicas, applied))
        outlasting = self._held_beyond(self._overrides(step), until)
        return step.warned(f"it stays as it is for longer, as {outlasting}") if outlasting else step

    def _needs_saving(self, step: Step) -> bool:
        workload = self.workload
        can = self._owner is not None and workload.problem is None and not workload.behaviour.is_switch
        can = can and not (workload.content and workload.content.doubt)
        return can and step.state is None and workload.replicas > 0 and not workload.has_saved_original

    def _held_beyond(self, overrides: UserOverrides, instant: datetime) -> str | None:
        """What keeps passes off the workload after that instant, and how to lift it."""
        if overrides.unreadable is not None:
            return f"{overrides.unreadable}."
        if (hold := overrides.last_hold) is None or hold.until <= instant:
            return None
        if hold.is_keep_awake:
            return _about_keep_awake(hold)
        way = "tidescale resume"
        if hold.source.on_namespace:
            verb = "label" if hold.source.sort == "label" else "annotate"
            way = f"kubectl {verb} namespace {self.workload.namespace} {HOLD_UNTIL}-"
        return f"{hold.source} holds it until {format_instant(hold.until)}{_whose(hold)}. `{way}` lifts that."

    @property
    def _until(self) -> datetime:
        assert self.override.until is not None, "wake, sleep and hold have an end"
        return self.override.until

    def _overrides(self, step: Step) -> UserOverrides:
        return read_overrides(step.result, self.namespace, self.override.now, self.override.zone)

    def _step(self, action: Action) -> Step:
        """Only a pass knows the order and the end of the schedule's step. A hold's end is when one is next needed."""
        workload, end = self.workload, self.override.until
        step = Step(workload, action, self.override.verb.value, workload.replicas, order=order_of(workload))
        return replace(step, until=workload.labels.get(UNTIL) or (hold_label(end) if end else None))

    def _decline(self, reason: str, advice: str = ".") -> Step:
        step = replace(self._step(Action.SKIP), reason=reason)
        return step.failed(reason + advice) if self.named else step


def _lowers(step: Step) -> bool:
    before, after = step.workload.autoscaler, step.autoscaler
    bounds = zip(effective(before), effective(after), strict=True) if before and after else ()
    return step.replicas < step.workload.replicas or any(new < old for old, new in bounds)


def without_shrinking(step: Step, owner: str) -> Step:
    """What is above its original, by a schedule's floor or a person's hand, stays for the next pass to judge."""
    live, before = step.workload.replicas, step.workload.autoscaler
    if step.replicas <= live:
        step = replace(step, replicas=live, state=None, dropped=())
    if before is not None and step.autoscaler is not None:
        after = only_raised(before, step.autoscaler, owner)
        by_keda = after.kind == SCALED_OBJECT and after != before
        step = replace(
            step, autoscaler=after, left_to_keda=max(step.replicas, effective(after)[0]) if by_keda else None
        )
    return step if step.writes else replace(step, warning=None)


def _whose(hold: Hold) -> str:
    return f" ({hold.note})" if str(hold.note) else ""


def _about_keep_awake(hold: Hold) -> str:
    return (
        f"a `tidescale keep-awake`{_whose(hold)} holds it. That hold ends with its command; "
        f"or, if it was killed, at {format_instant(hold.until)}."
    )
