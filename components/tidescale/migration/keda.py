"""KEDA's cron triggers. Of those that are active, the highest count wins."""

import functools
from datetime import date, datetime, timedelta
from itertools import pairwise

from tidescale.inputs import shown
from tidescale.migration.assignments import Assignment
from tidescale.migration.clocks import note_dst, read_tool_zone
from tidescale.migration.fields import Field
from tidescale.migration.go_cron import CALENDAR_CYCLE, GoCron, read_go_cron
from tidescale.migration.inventory import SCALED_JOB, SCALED_OBJECT, Inventory, Manifest, scale_target
from tidescale.migration.notes import Notes
from tidescale.migration.schedules import rules_of, schedule_of
from tidescale.migration.scopes import Scope
from tidescale.migration.week import WHOLE, Window, switched, windows
from tidescale.schedule import Bounds, Replicas
from tidescale.schedule.durations import format_duration

TOOL = "keda"

_OVERRIDES = ("paused", "paused-replicas", "paused-scale-in", "paused-scale-out", "force-activation")


def assignments(inventory: Inventory, now: datetime, notes: Notes) -> list[Assignment]:
    found = []
    for scaled in inventory.of(SCALED_OBJECT, SCALED_JOB):
        with notes.isolating(scaled):
            triggers = scaled.body["spec"]["triggers"]
            if not any(trigger["type"].text() == "cron" for trigger in triggers.entries()):
                notes.passed_over(scaled, "it has no cron trigger, so it stays with KEDA as it is.")
                continue
            if scaled.kind != SCALED_OBJECT:
                raise triggers.refusal("a ScaledJob starts Jobs, and tidescale sets counts. Leave it to KEDA.")
            found.append(_assignment(scaled, now, notes))
    return found


def _assignment(scaled: Manifest, now: datetime, notes: Notes) -> Assignment:
    spec = scaled.body["spec"]
    if formula := spec["advanced"]["scalingModifiers"]["formula"]:
        raise formula.refusal("a formula decides what the cron triggers count for. Write the schedule by hand.")
    low, high = spec["minReplicaCount"].count(), spec["maxReplicaCount"].count(100)
    if max(low, 1) > high:
        raise spec["maxReplicaCount"].refusal(f"must be at least {max(low, 1)}, or KEDA could not follow it either.")
    idle = spec["idleReplicaCount"].count(low)
    crons = [trigger for trigger in spec["triggers"].entries() if trigger["type"].text() == "cron"]
    others = {trigger["type"].text() for trigger in spec["triggers"].entries()} - {"cron"}

    rules = []
    for trigger in sorted(crons, key=_desired, reverse=True):
        count = min(max(_desired(trigger), low), high)
        rules += _rules(scaled, trigger, Bounds(min=count) if others else count, now, notes)
    # CPU and memory never make a ScaledObject active, so beside them it is the cron triggers alone that wake it.
    rests = others <= {"cpu", "memory"} and (idle == 0 or idle < low)
    default: Replicas = idle if rests or not others else "original"
    _note_steps(scaled, others, rests, notes)
    cooldown = timedelta(seconds=spec["cooldownPeriod"].count(300))
    waits = f"its cooldownPeriod of {format_duration(cooldown)}, and for " if rests and cooldown else ""
    if rests or not others:
        notes.differs(
            scaled,
            f"counts now fall when a window ends. KEDA waited for {waits}its autoscaler's scale-down behaviour. Move "
            "the rule's end if that matters.",
        )
    kind, name = scale_target(scaled)
    return Assignment(TOOL, scaled, (Scope(kind, scaled.namespace, name),), schedule_of(rules, default))


def _desired(trigger: Field) -> int:
    desired = trigger["metadata"]["desiredReplicas"]
    if not desired.count():
        raise desired.refusal("must be 1 or more, or KEDA refuses the trigger. To sleep, leave the time uncovered.")
    return desired.count()


def _rules(scaled: Manifest, trigger: Field, replicas: Replicas, now: datetime, notes: Notes) -> list[Window]:
    metadata = trigger["metadata"]
    if trigger["metricType"].text() not in ("", "AverageValue"):
        raise trigger["metricType"].refusal("desiredReplicas is a count only with AverageValue. Remove metricType.")
    start, end = metadata["start"].parsed(read_go_cron), metadata["end"].parsed(read_go_cron)
    zone = metadata["timezone"].parsed(read_tool_zone)
    if start == end:
        raise metadata["end"].refusal("equals start, so there is no window. Change one of the two.")
    times = [(cron, set(cron.times())) for cron in (start, end)]
    note_dst(scaled, zone, lambda day, at: any(at in m and cron.falls_on(day) for cron, m in times), now, notes)

    takes_turns = _take_turns(start, end)
    odd = f"{shown(metadata['start'].value)} and {shown(metadata['end'].value)} do not take turns"
    if start.is_weekly and end.is_weekly:
        if not takes_turns:
            notes.differs(
                scaled,
                f"{odd}. The rules say what KEDA does, which is to be active whenever an end comes before the next "
                "start. Check that it is what you meant.",
            )
        ends = end.in_a_week()
        moments = sorted(start.in_a_week() | ends)
        active = {moment for moment, following in pairwise([*moments, moments[0]]) if following in ends}
        found = windows(WHOLE if len(active) == len(moments) else switched(active, set(moments) - active))
    elif takes_turns:
        found = [{"name": "season" if start.months else "monthly", "start": str(start), "end": str(end)}]
    else:
        raise metadata.refusal(
            f"{odd}, and KEDA is active whenever an end comes before the next start. No rule says that. Give each "
            "start one end."
        )
    return rules_of(found, zone, replicas, trigger["name"].text())


@functools.lru_cache(maxsize=1024)
def _take_turns(start: GoCron, end: GoCron) -> bool:
    """Whether each start is followed by one end, and each end by one start."""
    days = 15 if start.is_weekly and end.is_weekly else CALENDAR_CYCLE
    starts, ends = start.times(), end.times()
    both = sorted([(time, "s") for time in starts] + [(time, "e") for time in ends])
    together = "ss" if set(starts) & set(ends) else "".join(letter for _, letter in both)
    in_a_day = {(True, True): together, (True, False): "s" * len(starts), (False, True): "e" * len(ends)}
    dates = (date(2001, 1, 1) + timedelta(number) for number in range(days))
    order = "".join(in_a_day.get((start.falls_on(day), end.falls_on(day)), "") for day in dates)
    return bool(order) and "ss" not in order and "ee" not in order


def _note_steps(scaled: Manifest, others: set[str], rests: bool, notes: Notes) -> None:
    spec = scaled.body["spec"]
    idles = spec["idleReplicaCount"].value is not None
    if not others:
        notes.to_do(
            scaled,
            "delete it before `pulumi up`, while one of its cron triggers is active. The workload's count at that time "
            "becomes its original count, which tidescale puts back when it releases the workload.",
        )
    elif rests:
        notes.to_do(
            scaled,
            "keep it for its other triggers. Before `pulumi up`, take out the cron triggers and any "
            "idleReplicaCount, and make minReplicaCount at least 1. tidescale will hold the count between windows.",
        )
    else:
        notes.to_do(scaled, "keep it for its other triggers, and take out the cron triggers after `pulumi up`.")
        if idles:
            notes.not_carried_over(
                scaled,
                "with an idleReplicaCount, KEDA keeps no floor while its other triggers are quiet, so the rules "
                "cannot wake the workload as the cron triggers did. Remove idleReplicaCount.",
            )
    for key in (f"autoscaling.keda.sh/{name}" for name in _OVERRIDES):
        if scaled.annotations.get(key, "false") != "false":
            notes.differs(scaled, f"{key} overrides its triggers at present. The schedule ignores that annotation.")
