"""The phrases about steps that a pass's report and an override's share."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from tidescale.inputs import listed
from tidescale.plan.autoscaling import effective
from tidescale.plan.step import Step
from tidescale.plan.workload import Ownership
from tidescale.plan.workload_schedule import WorkloadSchedule
from tidescale.schedule.instants import format_local

_NAMED = 10
_WEEKDAY_WILL_DO = timedelta(days=6)


def count_change(step: Step) -> str | None:
    if step.workload.stands_in:
        return None
    kind = step.workload.behaviour
    before, after = kind.describe(step.workload.replicas), kind.describe(step.expected)
    if step.change:
        return f"{before} -> {after}"
    return f"stays {after}" if kind.is_switch else f"stays at {step.replicas}"


def bounds_change(step: Step) -> str | None:
    if step.autoscaler is None or step.workload.autoscaler is None:
        return None
    before, after = (
        "paused" if one.paused_at is not None else "{}..{}".format(*effective(one))
        for one in (step.workload.autoscaler, step.autoscaler)
    )
    return None if before == after else f"{step.autoscaler} {before} -> {after}"


def cause(step: Step, now: datetime) -> str:
    """Its reason in plain words, and when a sleeper wakes. `Step.reason` itself is in outputs, and stays as it is."""
    if (schedule := step.schedule) is None:
        return step.reason
    # A hand-over puts words before the schedule's reason, and a dropped run after it.
    text = re.sub(rf"(?:^|(?<=, )){re.escape(schedule.reason)}(?=$|; )", lambda _: rule_in_words(schedule), step.reason)
    if (wakes := step.wakes) is None:
        return text
    if wakes - now < _WEEKDAY_WILL_DO:
        return f"{text}; wakes {wakes.astimezone(schedule.zone):%a %H:%M %Z}"
    return f"{text}; wakes {format_local(wakes, schedule.zone)}"


def rule_in_words(schedule: WorkloadSchedule) -> str:
    rule = schedule.due.rule
    if schedule.hours:
        return "outside its hours" if rule is None else f"within its hours, {rule}"
    if schedule.preset:
        return f"no rule of {schedule.title} applies" if rule is None else f"{schedule.reason} of {schedule.title}"
    return "no rule applies" if rule is None else schedule.reason


def mending(step: Step) -> str:
    ownership = step.workload.ownership
    done = ["deploys no longer conflict with tidescale"] if step.workload.blocks_deploys else []
    if ownership.exposed:
        done.append(f"{ownership.eraser} no longer erases its {' or '.join(ownership.exposed)}")
    return ", and ".join(done)


def erasure(ownership: Ownership) -> str:
    marks = " and ".join(ownership.exposed)
    return f"its {marks} was set with kubectl, so {ownership.eraser} erases that when it next updates the object."


def grouped(steps: Iterable[Step], remark: Callable[[Step], str | None]) -> list[str]:
    """Each remark once, after the workloads that it concerns."""
    concerned: dict[str, list[str]] = {}
    for step in steps:
        if text := remark(step):
            concerned.setdefault(text, []).append(str(step.workload))
    return [f"{listed(names, _NAMED)}: {text}" for text, names in concerned.items()]
