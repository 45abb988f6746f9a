"""`volume-safety`."""

from tidescale.plan.kind import KRUISE_STATEFUL_SET, STATEFUL_SET
from tidescale.policy.findings import MANIFEST, ORIGINAL, SCHEDULE, TARGETS, Findings, NotChecked, Violation
from tidescale.policy.globs import listed
from tidescale.policy.outlook import counts_due
from tidescale.policy.rules.limits import goes, under
from tidescale.policy.settings import AllSettings
from tidescale.policy.stack import Member, Stack
from tidescale.policy.subjects import Scaler
from tidescale.schedule import Replicas

_FIX = (
    "Set its persistentVolumeClaimRetentionPolicy.whenScaled to Retain. If its data can go, "
    "set allow_volume_deletion both in the program and in this policy's settings."
)


def volume_safety(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    settings = config.volume_safety
    if scaler.targets is None and scaler.component is None:
        yield NotChecked(scaler, TARGETS)
    for member in stack.members(scaler):
        workload = member.workload
        if workload is None or workload.kind not in (STATEFUL_SET, KRUISE_STATEFUL_SET):
            continue
        names = (workload.title, workload.name or workload.title)
        quorums = [count for glob, count in settings.quorum.items() if any(listed(name, [glob]) for name in names)]
        if quorum := max(quorums, default=0):
            fix = f"Keep {workload} at its quorum or above, for example with a min."
            yield from under(scaler, member, quorum, f"its quorum of {quorum}", fix, key=(workload, quorum))
        if workload.deletes_volumes is False:
            continue
        allowed = stack.allows_volume_deletion(scaler, workload) if settings.allow_volume_deletion else False
        for finding in () if allowed else _shrinks(scaler, member):
            yield finding if workload.deletes_volumes and allowed is not None else NotChecked(scaler, MANIFEST)


def _shrinks(scaler: Scaler, member: Member) -> Findings:
    if (outlook := scaler.outlook) is None:
        yield NotChecked(scaler, SCHEDULE)
        return
    counts = {turn.position: counts_due(outlook.due(turn), member.own) for turn in outlook.first_turns}
    due_before: Replicas = "original"
    before = counts_due(due_before, member.own)
    for step in outlook.steps:
        after, due = counts[step.position], outlook.due(step)
        # Whatever its own count is, a set that has run has volumes to lose.
        if after.high < before.low or after.high == 0 < before.high:
            what = f"{goes(scaler, member)} down to {after.high}, which deletes the volumes of the pods that go"
            yield Violation(scaler, what, _FIX, outlook.when(step), member.sources, member.workload, step.position)
            return
        if due != due_before and after.low < before.high:
            yield NotChecked(scaler, ORIGINAL)
        before, due_before = after, due
