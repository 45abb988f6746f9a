"""What an override did or would do, in words and as JSON."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from tidescale.cli.hold_end import local, unambiguous
from tidescale.cli.terminal import show, table
from tidescale.engine.override import OverrideReport, changes
from tidescale.errors import TidescaleError
from tidescale.inputs import counted
from tidescale.plan.autoscaling import described
from tidescale.plan.override import Override, Verb
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.step import Action, Step
from tidescale.plan.user_overrides import Hold
from tidescale.schedule.instants import format_instant

if TYPE_CHECKING:
    from tidescale.kube.cluster import Cluster

_WORDS = {
    Verb.WAKE: ("woke", "would wake"),
    Verb.SLEEP: ("put to sleep", "would put to sleep"),
    Verb.HOLD: ("held", "would hold"),
    Verb.RESUME: ("resumed", "would resume"),
    Verb.RELEASE: ("released", "would release"),
}


@dataclass(frozen=True)
class Output:
    cluster: "Cluster"
    override: Override
    outcome: OverrideReport
    dry_run: bool
    zone: ZoneInfo | None

    def lines(self) -> Iterator[str]:
        override, namespace = self.override, self.outcome.namespace
        everywhere = "all namespaces but kube-*" if override.overdue_by is None else "all namespaces"
        where = everywhere if namespace == EVERYTHING else f"namespace {namespace}"
        yield f"{cluster_name(self.cluster)}, {where}{'; a dry run' if self.dry_run else ''}"
        # One whose pods did not come up has been woken and held all the same.
        woken = override.verb is Verb.WAKE
        done = [step for step in self.outcome.steps if _outcome(step) == "done" or (woken and step.writes)]
        for step in done:
            end = step.overrides.fixed_end
            other = f", held until {local(end, self.zone)}" if end and override.until and end != override.until else ""
            yield f"  {_WORDS[override.verb][self.dry_run]} {step.workload}: {changes(step)}{other}"
        for note in self.outcome.left_alone():
            yield f"  left alone {note}"
        if override.until and any(step.overrides.fixed_end == override.until for step in done):
            end_text = unambiguous(override.until, override.now, self.zone)
            yield f"The hold {'would end' if self.dry_run else 'ends'} at the first pass after {end_text}."
        elif done and override.verb is Verb.RESUME and not self.dry_run:
            yield "The next pass applies the schedule."
        elif override.overdue_by is not None and done:
            yield "There is no hold, so the next pass applies the schedule. Check the scheduled job."
        elif override.overdue_by is not None and not self.outcome.all_failures():
            yield "Nothing was overdue and asleep."

    def problems(self) -> Iterator[str]:
        yield from (f"warning: {text}" for text in self.outcome.all_warnings())
        yield from (f"error: {text}" for text in self.outcome.all_failures())

    def data(self) -> dict[str, Any]:
        override, outcome = self.override, self.outcome
        return {
            "command": override.verb.value,
            "dry_run": self.dry_run,
            "context": self.cluster.context,
            "server": self.cluster.client.server,
            "namespace": None if outcome.namespace == EVERYTHING else outcome.namespace,
            "until": format_instant(override.until) if override.until else None,
            "by": outcome.note.by,
            "reason": outcome.note.reason,
            "workloads": list(map(_row, outcome.steps)),
            "warnings": outcome.all_warnings(),
            "errors": outcome.all_failures(),
        }


def cluster_name(cluster: "Cluster") -> str:
    context = f"context {cluster.context}" if cluster.context else "this pod's cluster"
    return f"{context} ({cluster.client.server})"


def about_hold(hold: Hold) -> str | None:
    """Who asked for it and why, as a note in a table."""
    what = "kept awake" if hold.is_keep_awake else "asked" if hold.by else None
    return ": ".join(filter(None, (f"{what} by {hold.by}" if hold.by else what, hold.reason))) or None


def _outcome(step: Step) -> str:
    return "failed" if step.failure else "skipped" if step.action is Action.SKIP else "done"


def _row(step: Step) -> dict[str, Any]:
    workload, outcome, end = step.workload, _outcome(step), step.overrides.held_until
    return {
        "kind": workload.kind,
        "namespace": workload.namespace,
        "name": workload.name,
        "outcome": outcome,
        "reason": None if outcome == "done" else step.failure or step.reason,
        "replicas_before": None if workload.stands_in else workload.replicas,
        "replicas": None if workload.stands_in else step.expected,
        "autoscaler": described(step.result.autoscaler),
        "held_until": format_instant(end) if end else None,
    }


def confirm_sleep(where: str, steps: Sequence[Step]) -> None:
    """Returns only after a yes. It asks on standard error, which keeps `--json` whole."""
    counts = Counter(step.workload.namespace for step in steps)
    rows = [(f"  {name}", counted(count, "workload")) for name, count in sorted(counts.items())]
    show([f"In {where}, this takes to zero:", *table(rows)], sys.stderr)
    print("Put them to sleep? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise TidescaleError("Nothing was changed. To narrow the command, use -n or -l; to skip the question, --yes.")
