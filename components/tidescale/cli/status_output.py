"""`tidescale status` of a stack, in words and as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from tidescale.cli.override_output import about_hold
from tidescale.cli.terminal import BOLD, PLAIN, RED, YELLOW, painted, table
from tidescale.plan.alarms import roughly
from tidescale.plan.autoscaling import bounds_text, described
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Action
from tidescale.schedule.durations import format_duration
from tidescale.schedule.instants import format_instant
from tidescale.stack import outputs
from tidescale.stack.status import ScalerStatus, WorkloadStatus

_HEADINGS = ("workload", "due", "replicas", "ready", "reason", "next change", "notes")


def status_json(status: ScalerStatus) -> dict[str, Any]:
    report, scaler = status.report, status.report.scaler
    return {
        "name": scaler.name,
        "timezone": scaler.schedule.timezone,
        **outputs.of_due(scaler.due),
        "last_applied": status.last_applied and format_instant(status.last_applied),
        "overdue": status.overdue,
        "missed": _instant(status.missed),
        "workloads": [_row(scaler, one) for one in status.workloads],
        "load_balancer": asdict(report.status) if report.status else None,
        "warnings": report.all_warnings(),
        "errors": report.all_failures(),
    }


def _row(scaler: Scaler, status: WorkloadStatus) -> dict[str, Any]:
    step = status.step
    return {
        **outputs.row(step, applied=False),
        "due": status.due,
        "rule": (step.schedule or scaler.own_schedule).due.rule if step.action is Action.SCALE else None,
        "schedule": step.schedule.choice if step.schedule and step.action is not Action.SKIP else None,
        "next_change": _instant(status.next_change),
        "autoscaler": described(step.workload.autoscaler),
        "autoscaler_due": described(step.result.autoscaler),
        "held_until": _instant(step.overrides.held_until),
        "held_by": step.overrides.held_by,
        "hold_author": step.overrides.note.by,
        "hold_reason": step.overrides.note.reason,
        "conflict": status.conflict,
        "pending_since": _instant(status.pending_since),
        "overdue": status.overdue,
        "alarm": status.alarm,
    }


def _instant(instant: datetime | None) -> str | None:
    return None if instant is None else format_instant(instant.replace(microsecond=0))


def status_lines(
    scalers: Sequence[ScalerStatus], grace: timedelta, colour: bool, fix: str, errors: Sequence[str] = ()
) -> list[str]:
    """`fix` is what to do about a change that is overdue or was missed."""
    lines = [line for status in scalers for line in _lines(status, grace, fix)]
    lines += ((f"error: {text}", RED) for text in errors)
    return painted(lines or [("The stack has no scalers.", PLAIN)], colour)


def _lines(status: ScalerStatus, grace: timedelta, fix: str) -> Iterator[tuple[str, str]]:
    report, scaler = status.report, status.report.scaler
    due = json.dumps(scaler.due.to_json()["replicas"]).replace('"', "")
    until = f" until {scaler.local(scaler.due.until)}" if scaler.due.until else ""
    last = f"last applied {roughly(scaler.now - status.last_applied)} ago" if status.last_applied else "never applied"
    yield f"{scaler.name}: {due} is due ({scaler.due.rule or 'default'}){until}{report.exceptions()}; {last}", BOLD
    if rows := status.workloads:
        lines = table([_HEADINGS, *(_cells(scaler, row) for row in rows)])
        yield from zip((f"  {line}" for line in lines), (PLAIN, *map(_style, rows)), strict=True)
    for key, value in asdict(report.status).items() if report.status else ():
        if value is not None:
            yield f"  {key:<18}{value if isinstance(value, str) else json.dumps(value)}", PLAIN
    yield from ((f"  warning: {text}", YELLOW) for text in report.all_warnings())
    yield from ((f"  error: {text}", RED) for text in report.all_failures())
    if count := status.overdue:
        waiting = "1 change has" if count == 1 else f"{count:,} changes have"
        yield f"  overdue: {waiting} waited for more than {format_duration(grace)}. {fix}", RED
    elif status.missed:
        yield f"  missed: no pass applied what was due from {scaler.local(status.missed)}. {fix}", RED


def _cells(scaler: Scaler, status: WorkloadStatus) -> list[object]:
    step, workload = status.step, status.step.workload
    counts = status.due, workload.replicas, min(workload.ready_pods, workload.replicas)
    next_change = scaler.local(status.next_change.replace(microsecond=0)) if status.next_change else "-"
    return [
        workload,
        *counts,
        "failed" if step.failure else step.reason,
        next_change,
        "; ".join(_notes(scaler, status)),
    ]


def _notes(scaler: Scaler, status: WorkloadStatus) -> Iterator[str]:
    step = status.step
    if status.pending_since:
        yield f"{'overdue' if status.overdue else 'pending'} for {roughly(scaler.now - status.pending_since)}"
    if step.schedule and step.schedule.choice and step.action is not Action.SKIP:
        yield f"follows {step.schedule.title}"
    if held_by := step.overrides.held_by:
        yield "held by its " + held_by.replace("namespace", "namespace's")
    yield from filter(None, map(about_hold, step.overrides.holds))
    if step.workload.autoscaler and step.result.autoscaler:
        live, due = bounds_text(step.workload.autoscaler), bounds_text(step.result.autoscaler)
        yield f"autoscaler {live}" + (f", {due} is due" if due != live else "")
    if status.conflict and status.conflict != step.reason:
        yield status.conflict


def _style(status: WorkloadStatus) -> str:
    if status.overdue or status.alarm or status.step.failure:
        return RED
    return YELLOW if status.pending_since or status.step.overrides.held_until or status.conflict else PLAIN
