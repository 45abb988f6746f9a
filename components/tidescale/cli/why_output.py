"""`tidescale why`, in words and as JSON."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from tidescale.cli.hold_end import local
from tidescale.cli.override_output import about_hold
from tidescale.cli.terminal import table
from tidescale.engine.explanation import Explanation
from tidescale.engine.wording import rule_in_words
from tidescale.inputs import shown
from tidescale.plan.alarms import roughly
from tidescale.plan.autoscaling import bounds_text, described
from tidescale.plan.labels import FIELD_MANAGER
from tidescale.plan.user_overrides import EXCLUDE
from tidescale.plan.workload_schedule import as_reason
from tidescale.schedule.instants import format_instant

_NEEDS_STACK = "not known here; run `tidescale status` in the scaler's project"


def row(found: Explanation, now: datetime, flags: Sequence[str]) -> dict[str, Any]:
    """`flags` choose the cluster."""
    workload, schedule = found.workload, found.schedule
    return {
        "kind": workload.kind,
        "namespace": workload.namespace,
        "name": workload.name,
        "replicas": workload.replicas,
        "ready": min(workload.ready_pods, workload.replicas),
        "original": found.original,
        "autoscaler": described(workload.autoscaler),
        "set_by": found.set_by,
        "set_at": found.set_at and format_instant(found.set_at),
        "owner": found.owner,
        "scaler": found.spec and found.spec.name,
        "schedule": schedule and schedule.choice,
        "rule": found.rule,
        "reason": as_reason(found.rule) if found.knows_rule else None,
        "due": schedule and schedule.due.to_json()["replicas"],
        "next_change": found.next_change and format_instant(found.next_change),
        "late": found.deadline.has_passed(now),
        "excluded": found.overrides.excluded,
        "holds": [
            {"until": format_instant(hold.until), "author": hold.by, "reason": hold.reason, "source": str(hold.source)}
            for hold in found.overrides.holds
        ],
        "notes": list(_notes(found, now)),
        "wake_command": _wake_command(found, flags),
    }


def lines(found: Explanation, now: datetime, flags: Sequence[str]) -> list[str]:
    rows = [("count", _count(found)), ("set by", _set_by(found)), ("scaler", _scaler(found))]
    if found.owner:
        rows += [("rule", _rule(found)), ("next change", _next(found, now))]
    for hold in found.overrides.holds:
        rows.append(("hold", f"until {local(hold.until, None)}, {about_hold(hold) or f'in {hold.source}'}"))
    rows += (("note", text) for text in _notes(found, now))
    if command := _wake_command(found, flags):
        rows.append(("to wake it", command))
    return [f"  {line}" for line in table(rows)]


def _count(found: Explanation) -> str:
    workload, kind = found.workload, found.workload.behaviour
    parts = [kind.describe(workload.replicas)]
    if workload.replicas and not kind.is_switch:
        parts[0] += f" ({min(workload.ready_pods, workload.replicas)} ready)"
    if found.original is not None and (found.owner or workload.has_saved_original):
        parts.append(f"its original is {kind.describe(found.original)}")
    if workload.autoscaler:
        parts.append(f"its {workload.autoscaler} has {bounds_text(workload.autoscaler)}")
    return "; ".join(parts)


def _set_by(found: Explanation) -> str:
    if found.set_by is None and found.our_last_write:
        return (
            f"not recorded; {FIELD_MANAGER} last wrote to it on {local(found.our_last_write, None)}, but kubectl scale "
            "or an autoscaler may have set the count since"
        )
    when = f", which last wrote to it on {local(found.set_at, None)}" if found.set_at else ""
    return f"{found.set_by or 'not recorded'}{when}"


def _scaler(found: Explanation) -> str:
    return f"{found.spec.name} ({found.owner})" if found.spec else found.owner or "none has it"


def _rule(found: Explanation) -> str:
    if schedule := found.schedule:
        return f"{rule_in_words(schedule)}, so {schedule.due.replicas} is due"
    if found.spec:
        return "no target of its scaler matches it now, so a pass releases it"
    if not found.knows_rule:
        return _NEEDS_STACK
    return f"{as_reason(found.rule) if found.rule else 'no rule'} applied when {FIELD_MANAGER} last wrote to it"


def _next(found: Explanation, now: datetime) -> str:
    schedule, at = found.schedule, found.next_change
    if at is None:
        is_known = schedule or found.overrides.excluded or not (found.deadline.doubt or found.deadline.unreadable)
        is_dated = found.spec or found.workload.has_saved_original
        return "none is planned" if is_known and is_dated else _NEEDS_STACK
    when = f"{local(at, None)}, {f'in {roughly(at - now)}' if at > now else f'{roughly(now - at)} ago'}"
    if found.overrides.held_until:
        when += ", when its hold ends"
    return f"{when}; {schedule.schedule.at(at).replicas} is due then" if schedule else when


def _notes(found: Explanation, now: datetime) -> Iterator[str]:
    workload, overrides, deadline = found.workload, found.overrides, found.deadline
    if overrides.excluded:
        yield f"{EXCLUDE} keeps every scaler off it."
    if overrides.unreadable:
        yield f"passes leave it as it is, because {overrides.unreadable}."
    if deadline.at and deadline.has_passed(now):
        yield f"a pass has been due for {roughly(now - deadline.at)}. Check its scaler's job or runner."
    if found.spared:
        yield f"it keeps its original: {found.spared}."
    if workload.outage and workload.outage.cause:
        yield f"its pods are not coming up: {workload.outage.cause}"
    if found.owner and found.original == workload.replicas == 0 and not workload.autoscaler:
        yield "its original is to be down, so no pass wakes it while that is due. Use kubectl to bring it up."
    if found.choice and found.owner and not found.spec:
        value, source = found.choice
        yield (
            f"{source} is {shown(value)}. To see whether its scaler has refused that, run "
            f"`kubectl get events -n {workload.namespace} --field-selector reason=InvalidSchedule`."
        )
    problem = found.schedule.problem if found.schedule else None
    yield from filter(None, (problem, deadline.doubt, deadline.unreadable, workload.problem))


def _wake_command(found: Explanation, flags: Sequence[str]) -> str | None:
    words = ["tidescale", "wake", *found.workload.kubectl_name.split(), "--for", "2h", *flags]
    return shlex.join(words) if found.can_be_woken else None
