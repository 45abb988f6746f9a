"""Decides what becomes of each workload: whose it is, and whether it is scaled, spared, released or handed over."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from tidescale.inputs import listed
from tidescale.plan.autoscaling import adjust, is_paused_by_another, with_owner
from tidescale.plan.budgets import blocked_drains, in_light_of
from tidescale.plan.downscaler import SAVED
from tidescale.plan.holds import without_expired
from tidescale.plan.keep_awake import with_what_is_due
from tidescale.plan.kinds import DEFAULT_KINDS
from tidescale.plan.labels import DECLARED_BY, ORIGINAL, OWNER, UNTIL, StateLabels
from tidescale.plan.missed_runs import SKIP, with_missed_runs
from tidescale.plan.order import up_too_early
from tidescale.plan.original import count_due
from tidescale.plan.sizing import released, sized
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Action, Plan, Step
from tidescale.plan.target import Target, literal_namespaces, matches, scopes
from tidescale.plan.user_overrides import EXCLUDE, UserOverrides, hold_label, read_overrides
from tidescale.plan.workload import Autoscaler, Namespace, Observation, Workload

MISSING = "does not exist. `pulumi up --refresh` creates it again."
UNMATCHED = "no target matches it now"


def make_plan(scaler: Scaler, seen: Observation, peers: Sequence[Scaler] = ()) -> Plan:
    """`peers` are the other scalers of this run on this cluster, which may take over what `scaler` lets go."""
    workloads = sorted(seen.workloads, key=lambda workload: (workload.namespace, workload.kind, workload.name))

    def plan(found: Iterable[Workload]) -> list[Step]:
        return list(filter(None, (plan_step(scaler, one, seen.namespaces.get(one.namespace), peers) for one in found)))

    steps = plan(one for one in workloads if not one.covers)
    by_uid = {step.workload.uid: step for step in steps}
    steps += plan(in_light_of(one, by_uid) for one in workloads if one.covers)
    steps += (release_orphan(autoscaler, scaler.now) for autoscaler in seen.orphans)
    idle = (
        f"the target with {target}{_of_kind(target)} matches nothing. "
        "Check its spelling; a selector tests the workload's own labels."
        if scaler.declared is None
        else f"the workload with {target} {MISSING}"
        for target in scaler.targets
        if not scaler.leaving and _matches_nothing(target, seen)
    )
    warnings = [*idle, *blocked_drains(seen.budgets, steps)]
    if scaler.lets_teams_choose and len({target.order for target in scaler.targets}) > 1:
        warnings += up_too_early(steps, literal_namespaces(scaler.targets))
    return Plan(tuple(steps), tuple(warnings))


def plan_step(
    scaler: Scaler, workload: Workload, namespace: Namespace | None, peers: Sequence[Scaler] = ()
) -> Step | None:
    """None for a workload that is no concern of this scaler."""
    step = _plan_count(scaler, workload, namespace, peers)
    is_copy = workload.is_copy or workload.may_be_copy
    if workload.deleting or workload.owner not in (None, scaler.owner):
        return step
    if is_copy and (step is None or step.action is Action.SKIP):
        return step
    # Whoever released it was cut off, or was a tidescale that gave no fields up.
    if step is None and workload.owner is None and workload.blocks_deploys:
        step = _skip(workload, "it was released")
    if step is None or (scaler.leaving and step.action is Action.SKIP and workload.owner):
        return step
    if workload.blocks_deploys or workload.ownership.exposed:
        step = replace(step, mends=True)
    return without_expired(step, scaler.now)


def _plan_count(
    scaler: Scaler, workload: Workload, namespace: Namespace | None, peers: Sequence[Scaler]
) -> Step | None:
    owner = workload.owner
    ours = owner == scaler.owner
    if not ours and (scaler.leaving or not scaler.may_match(workload, namespace)):
        return None
    if workload.deleting:
        return _skip(workload, "it is being deleted")
    target = scaler.target_for(workload, namespace)
    if ours and scaler.declared and not scaler.declared.retained and DECLARED_BY in workload.labels:
        if scaler.leaving:
            return _skip(workload, "it is deleted with its component")
        if target is None:
            return _skip(workload, "its component now declares another workload")

    if ours and target is None and workload.may_be_copy and not any(peer.names(workload, namespace) for peer in peers):
        return _skip(workload, f"{workload.controller} controls it, and may have copied its labels")

    overrides = read_overrides(workload, namespace, scaler.now, scaler.zone)
    if overrides.excluded:
        reason = f"excluded by {EXCLUDE}"
        return _release(scaler, workload, target, reason) if ours else _skip(workload, reason)
    if target is None and not scaler.leaving:
        # Not knowing is no reason to let go: a release would wake it.
        if any(matches(candidate, workload, namespace) is None for candidate in scaler.targets):
            return _skip(workload, "its namespace's labels cannot be read") if ours else None
        if not ours:
            return _skip(workload, f"{workload.controller} controls it; name it in a target to scale it anyway")
    if target is None or scaler.leaving:
        return _let_go(scaler, workload, namespace, target, peers)
    if owner is not None and not ours:
        return _leave_to(owner, _take(scaler, workload, namespace, target, overrides), namespace, peers)
    step = _take(scaler, workload, namespace, target, overrides)
    if workload.is_copy and step.state and workload.labels.get(DECLARED_BY, scaler.owner) != scaler.owner:
        return replace(step, relabel={DECLARED_BY: None})
    return step


def release_orphan(autoscaler: Autoscaler, now: datetime) -> Step:
    """Give an autoscaler its own bounds back when its workload has gone. It stands in for that in the step."""
    stand_in = Workload(
        autoscaler.kind, autoscaler.namespace, autoscaler.name, autoscaler.uid, "", now, 0, autoscaler=autoscaler
    )
    step = Step(stand_in, Action.RELEASE, "its workload has gone", 0)
    try:
        return replace(step, autoscaler=adjust(autoscaler, "original", None).after)
    except ValueError as error:
        return step.failed(str(error))


def _of_kind(target: Target) -> str:
    return "" if target.kind == DEFAULT_KINDS else f" and kind {listed(target.kind)}"


def _matches_nothing(target: Target, seen: Observation) -> bool:
    if not target.kind or scopes([target]) & seen.unlisted:
        return False
    return all(matches(target, one, seen.namespaces.get(one.namespace)) is False for one in seen.workloads)


def _skip(workload: Workload, reason: str) -> Step:
    return Step(workload, Action.SKIP, reason, workload.replicas)


def _leave_to(owner: str, if_ours: Step, namespace: Namespace | None, peers: Sequence[Scaler]) -> Step:
    workload = if_ours.workload
    peer = next((peer for peer in peers if peer.owner == owner), None)
    if DECLARED_BY in workload.labels:
        warning = f"left to the component {owner}, which declares it. Add it to the target's exclude."
    elif peer is None:
        then = f" and scaled {workload.replicas} -> {if_ours.expected} ({if_ours.reason})" if if_ours.change else ""
        warning = (
            f"left to the scaler {owner}, which already manages it. If this update removes that scaler, the workload "
            f"is handed over{then}. If that scaler's stack is lost, remove the label {OWNER}, and this scaler takes "
            "the workload over with its original."
        )
    elif peer.target_for(workload, namespace) is None:
        return _skip(workload, f"the scaler {peer.name!r} is about to hand it over")
    else:
        warning = (
            f"left to the scaler {peer.name!r} ({owner}), which already manages it. Narrow the targets of one of the "
            "two."
        )
    return replace(_skip(workload, f"the scaler {owner} has it"), warning=warning, schedule=if_ours.schedule)


def _take(
    scaler: Scaler, workload: Workload, namespace: Namespace | None, target: Target, overrides: UserOverrides
) -> Step:
    schedule = scaler.schedule_for(workload, namespace)

    def spared(reason: str, warning: str | None = None, state: StateLabels | None = None) -> Step:
        return Step(
            workload,
            Action.SPARE,
            reason,
            workload.replicas,
            state,
            target.order,
            warning,
            overrides=overrides,
            schedule=schedule,
        )

    if overrides.held_until is not None:
        held = spared(f"held until {scaler.local(overrides.held_until)}")
        return with_what_is_due(held, scaler.due_for(workload, namespace), scaler.now)
    if overrides.unreadable is not None:
        return spared("its hold or exclusion cannot be read", f"left as it is, because {overrides.unreadable}.")
    if workload.autoscaler is not None and is_paused_by_another(workload.autoscaler):
        return spared(f"someone else has paused its {workload.autoscaler}", _about_earlier_pause(workload.autoscaler))
    if (
        (junk := workload.downscaler)
        and junk.count is None
        and not workload.replicas
        and ORIGINAL not in workload.saved
    ):
        # Taking it would make 0 its original.
        warning = (
            f"left as it is, because its annotation {SAVED} is {junk.text[:40]!r}. Set the annotation to the "
            "workload's original count."
        )
        return spared("kube-downscaler's count cannot be read", warning)
    born_right = workload.declared_at_birth in (None, workload.replicas)
    if scaler.grace and scaler.now - workload.created < scaler.grace and workload.is_at_its_original and born_right:
        return spared("it is new, and within its grace", state=StateLabels(scaler.owner))

    content = workload.content
    if content and content.served.is_custom and content.choice.given != target.recipe:
        # It was read for the scaler that hands it over.
        return spared("its recipe changes, so the next pass scales it")

    declared = scaler.declared.original_for(workload) if scaler.declared else workload.declared_at_birth
    due = scaler.due_for(workload, namespace)
    until = None if due.until is None else hold_label(due.until)
    blank = Step(
        workload,
        Action.SCALE,
        schedule.reason,
        workload.replicas,
        order=target.order,
        overrides=overrides,
        until=until,
        schedule=schedule,
    )
    if reason := scaler.why_spared(workload, namespace):
        blank = replace(blank, action=Action.SPARE, reason=reason)
    step = sized(blank, due.replicas, scaler.owner, declared)
    if step.deletes_volumes and not target.allow_volume_deletion:
        return step.failed(
            f"shrinking it would delete volumes, because {workload.volume_loss}, or set allow_volume_deletion=True."
        )
    if content and (content.kind.traits.no_sleep or content.kind.traits.no_resize):
        own = step.state.original if step.state and step.state.original is not None else step.replicas
        refusals = (content.kind.refusal(count_due(one, own), own) for one in schedule.schedule.possible_replicas)
        step = replace(step, refusal=min(filter(None, refusals), default=None))
    return with_missed_runs(step, scaler.now, due.until, target.missed_runs == SKIP)


def _about_earlier_pause(autoscaler: Autoscaler) -> str | None:
    earlier = autoscaler.downscaler and autoscaler.downscaler.earlier_pause
    if not earlier or earlier == autoscaler.paused_at:
        return None
    return (
        f"left as it is, because someone had paused its {autoscaler} at {earlier[:40]} before kube-downscaler did. "
        "Put that pause back, or lift it."
    )


def _let_go(
    scaler: Scaler, workload: Workload, namespace: Namespace | None, target: Target | None, peers: Sequence[Scaler]
) -> Step | None:
    # A replaced scaler's successor has the same owner id, and comes before any other.
    for heir in sorted(peers, key=lambda peer: (peer.owner != scaler.owner, peer.name)):
        if (wanted := heir.target_for(workload, namespace)) is not None:
            return None if heir.owner == scaler.owner else _hand_over(heir, workload, namespace, wanted)
    reason = "the scaler is being deleted" if scaler.leaving else UNMATCHED
    return _release(scaler, workload, target, reason)


def _hand_over(heir: Scaler, workload: Workload, namespace: Namespace | None, target: Target) -> Step:
    step = _take(heir, workload, namespace, target, read_overrides(workload, namespace, heir.now, heir.zone))
    try:
        state = step.state or replace(StateLabels.read(workload.labels), owner=heir.owner)
    except ValueError:
        return step
    # What stops the heir from scaling it is the heir's to report, and must not stop the change of owner.
    step = replace(step, state=state, until=step.until or workload.labels.get(UNTIL))
    step = replace(step, autoscaler=step.autoscaler or with_owner(workload.autoscaler, heir.owner))
    return replace(step, action=Action.HAND_OVER, reason=f"to {heir.name!r}, {step.reason}", failure=None)


def _release(scaler: Scaler, workload: Workload, target: Target | None, reason: str) -> Step:
    # One that has left its component has the count that its new manifest declares, or else its saved one.
    declared = scaler.declared.original_for(workload) if scaler.declared and target and not scaler.leaving else None
    step = Step(workload, Action.RELEASE, reason, workload.replicas, order=target.order if target else None)
    step = released(step, bool(target and target.allow_volume_deletion), declared)
    return with_missed_runs(step, scaler.now, None, target.missed_runs == SKIP if target else None)
