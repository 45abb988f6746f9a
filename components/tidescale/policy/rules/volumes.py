"""`volume-safety`."""

from tidescale.plan.kinds import KINDS
from tidescale.policy.declarations import Scaler, Workload
from tidescale.policy.findings import MANIFEST, SCHEDULE, TARGETS, Findings, NotChecked, Violation, why_uncertain
from tidescale.policy.globs import matches_any, overlap
from tidescale.policy.outlook import counts_due
from tidescale.policy.rules.limits import OFFER_PRESETS, by_custom_hours, scales, under
from tidescale.policy.settings import AllSettings, Volumes
from tidescale.policy.stack import Selected, Stack, has_kind, is_open
from tidescale.schedule import Replicas

_SETS = tuple(kind.key for kind in KINDS if kind.has_ordinals)
_AT_RISK = tuple(kind.key for kind in KINDS if kind.volume_pointers)
_RETAIN = "Set the StatefulSet's persistentVolumeClaimRetentionPolicy.whenScaled to Retain."
_ALLOW = "If the data may be lost, set allow_volume_deletion both in the program and in this policy's settings."


def volume_safety(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    settings = config.volume_safety
    if scaler.has_unknown_targets and scaler.component is None:
        yield NotChecked(scaler, TARGETS)
    if scaler.component is None:
        yield from _out_of_sight(scaler, stack, settings)
    for member in (*stack.members(scaler), *stack.switches(scaler)):
        workload = member.workload
        if workload is None or workload.kind not in _AT_RISK:
            continue
        quorum, pattern = _quorum(workload, settings)
        if quorum:
            fix = f"Keep {workload} at {quorum} or more, for example with replicas={{'min': {quorum}}}."
            limit = f"its quorum of {quorum}" + ("" if pattern == "*" else f" (set for {pattern!r})")
            yield from under(scaler, member, quorum, limit, fix, key=(workload, quorum))
        if workload.deletes_volumes is False:
            continue
        allowed = stack.allows_volume_deletion(scaler, workload) if settings.allow_volume_deletion else False
        for finding in () if allowed else _shrinks(scaler, member):
            yield finding if workload.deletes_volumes and allowed is not None else NotChecked(scaler, MANIFEST)


def _quorum(workload: Workload, settings: Volumes) -> tuple[int, str]:
    """The highest that is set for it, and the name or glob that it is set for."""
    if workload.kind not in _SETS:
        return 0, ""
    names = (workload.title, workload.name or workload.title)
    globs = (glob for glob in settings.quorum if any(matches_any(name, [glob]) for name in names))
    return max(((settings.quorum[glob], glob) for glob in globs), default=(0, ""))


def _out_of_sight(scaler: Scaler, stack: Stack, settings: Volumes) -> Findings:
    """The workloads with something to lose that it may take, but not for certain."""
    at_risk = (one for one in stack.workloads if one.deletes_volumes is not False or _quorum(one, settings)[0])
    if scaler.targets and any(stack.selects(scaler, one) is None for one in at_risk):
        yield NotChecked(scaler, MANIFEST)
    for target in scaler.targets:
        if not (kinds := [kind for kind in _AT_RISK if has_kind(target, kind)]):
            continue
        if not is_open(target) and any(stack.matches(target, one) is not False for one in stack.workloads):
            continue
        quorum = max((count for glob, count in settings.quorum.items() if overlap(glob, target.name or "*")), default=0)
        # Without the target's leave, a pass itself refuses to delete volumes.
        if (target.allow_volume_deletion and not settings.allow_volume_deletion) or (
            quorum and set(kinds) & set(_SETS) and any(under(scaler, Selected(None, None), quorum, "", ""))
        ):
            name = kinds[0].partition(".")[0]
            yield NotChecked(scaler, f"a target may match a {name} that this stack does not declare")


def _shrinks(scaler: Scaler, member: Selected) -> Findings:
    if (outlook := scaler.outlook) is None:
        yield NotChecked(scaler, SCHEDULE)
        return
    counts = outlook.counts(member.own)
    due_before: Replicas = "original"
    before = counts_due(due_before, member.own)
    for step in outlook.steps:
        after, due = counts[step.position], outlook.due(step)
        # Whatever its own count is, a set that has run has volumes to lose.
        if after.high < before.low or after.high == 0 < before.high:
            what = f"{scales(scaler, member)} down to {after.high}, which deletes the volumes of the removed pods"
            fix = _RETAIN if member.workload and member.workload.kind in _SETS else "Exclude it from the targets."
            yield Violation(
                scaler, what, f"{fix} {_ALLOW}", outlook.when(step), member.sources, member.workload, step.position
            )
            return
        if (due != due_before or outlook.unknown) and after.low < before.high:
            yield NotChecked(scaler, why_uncertain(outlook))
        before, due_before = after, due
    usual = counts_due("original", member.own)
    for due, when in by_custom_hours(outlook) if scaler.custom_hours else ():
        if (after := counts_due(due, member.own)).high < usual.low or after.high == 0 < usual.high:
            what = f"with custom_hours {scales(scaler, member)} down to {after.high}, which deletes volumes"
            yield Violation(scaler, what, OFFER_PRESETS, when, member.sources, member.workload)
        elif due != "original" and after.low < usual.high:
            yield NotChecked(scaler, why_uncertain(outlook))
