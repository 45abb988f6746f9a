"""`tidescale status -n` and `-A`, in words and as JSON."""

import argparse
import json
import shlex
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from tidescale.cli import options
from tidescale.cli.hold_end import local
from tidescale.cli.override_output import about_hold, cluster_name
from tidescale.cli.terminal import BOLD, PLAIN, RED, YELLOW, painted, show, table, wants_colour
from tidescale.engine.label_status import LabelStatus, Standing, read_label_status
from tidescale.errors import InputError
from tidescale.plan.alarms import roughly
from tidescale.plan.autoscaling import bounds_text, described
from tidescale.plan.labels import ORIGINAL, read_count
from tidescale.plan.selection import read_selection
from tidescale.plan.selector import EVERYTHING
from tidescale.schedule.durations import format_duration
from tidescale.schedule.instants import format_instant

_HEADINGS = ("workload", "replicas", "ready", "original", "until", "scaler", "notes")


def run(args: argparse.Namespace, grace: timedelta) -> int:
    try:
        kinds = [] if args.kind is None else [args.kind]
        selection = read_selection(kinds, args.namespace, everything=True, everywhere=args.all_namespaces)
    except InputError as error:
        show([f"tidescale status: error: {error}"], sys.stderr)
        return 2
    now, cluster = options.now(), options.chosen_cluster(args)
    status = read_label_status(cluster, selection, now, now.astimezone().tzinfo or UTC, grace)
    namespace = None if status.namespace == EVERYTHING else status.namespace
    if args.json:
        where = {"context": cluster.context, "server": cluster.client.server, "namespace": namespace}
        found = {"overdue": status.overdue, "workloads": list(map(_row, status.workloads))}
        print(json.dumps({**where, **found, "warnings": status.warnings, "errors": status.errors}))
    else:
        title = f"{cluster_name(cluster)}, {f'namespace {namespace}' if namespace else 'all namespaces'}"
        lines = [(title, BOLD), *_lines(status, now, grace, _wake_command(args))]
        print("\n".join(painted(lines, wants_colour())))
    return 1 if status.overdue or status.errors else 0


def _row(standing: Standing) -> dict[str, Any]:
    step, deadline = standing.step, standing.deadline
    workload, held_until = step.workload, step.overrides.held_until
    is_copy = workload.is_copy or workload.may_be_copy
    return {
        "kind": workload.kind,
        "namespace": workload.namespace,
        "name": workload.name,
        "owner": None if is_copy else workload.owner,
        "copy": is_copy,
        "replicas": workload.replicas,
        "ready": min(workload.ready_pods, workload.replicas),
        "original": read_count(workload.saved.get(ORIGINAL, str(workload.replicas))),
        "autoscaler": described(workload.autoscaler),
        "until": deadline.until and format_instant(deadline.until),
        "held_until": held_until and format_instant(held_until),
        "held_by": step.overrides.held_by,
        "hold_author": step.overrides.note.by,
        "hold_reason": step.overrides.note.reason,
        "overdue": standing.overdue,
        "alarm": step.failure,
    }


def _lines(status: LabelStatus, now: datetime, grace: timedelta, wake: str) -> Iterator[tuple[str, str]]:
    if status.workloads:
        lines = table([_HEADINGS, *(_cells(one, now) for one in status.workloads)])
        yield from zip((f"  {line}" for line in lines), (PLAIN, *map(_style, status.workloads)), strict=True)
    elif not status.errors:
        yield "  No workload has tidescale's labels.", PLAIN
    yield from ((f"  warning: {text}", YELLOW) for text in status.warnings)
    yield from ((f"  error: {text}", RED) for text in status.errors)
    if count := status.overdue:
        waiting = "1 workload has" if count == 1 else f"{count:,} workloads have"
        fix = f"Check the scheduled job of each scaler above. `{wake}` wakes what is asleep now."
        yield f"  overdue: {waiting} waited for a pass for more than {format_duration(grace)}. {fix}", RED


def _cells(standing: Standing, now: datetime) -> list[object]:
    row, until = _row(standing), standing.deadline.until
    counts = ("?" if row[key] is None else row[key] for key in ("replicas", "ready", "original"))
    notes = "; ".join(_notes(standing, now))
    return [standing.step.workload, *counts, local(until, None) if until else "-", row["owner"] or "-", notes]


def _notes(standing: Standing, now: datetime) -> Iterator[str]:
    step, deadline = standing.step, standing.deadline
    if deadline.at and deadline.has_passed(now):
        yield f"{'overdue' if standing.overdue else 'pending'} for {roughly(now - deadline.at)}"
    if step.overrides.held_until:
        yield f"held until {local(step.overrides.held_until, None)}"
    yield from filter(None, map(about_hold, step.overrides.holds))
    if step.workload.autoscaler:
        yield f"autoscaler {bounds_text(step.workload.autoscaler)}"
    if step.workload.is_copy:
        yield "a copy"


def _style(standing: Standing) -> str:
    step = standing.step
    return RED if standing.overdue or step.failure else YELLOW if step.warning or step.overrides.held_until else PLAIN


def _wake_command(args: argparse.Namespace) -> str:
    """For the same workloads of the same cluster."""
    words = ["tidescale", "wake", "--overdue", *(["-A"] if args.all_namespaces else ["-n", args.namespace])]
    words += options.cluster_flags(args)
    if args.grace is not None:
        words += ["--grace", format_duration(args.grace)]
    return shlex.join(words)
