"""`tidescale apply`: one pass for every published scaler, with only a kubeconfig."""

import argparse
import functools
import json
import os
import sys
import threading
from typing import TYPE_CHECKING, Any

from tidescale.cli import options, records_options
from tidescale.cli.terminal import show

if TYPE_CHECKING:
    from tidescale.kube.cluster import Cluster
    from tidescale.notify.one_run import Run
    from tidescale.published.direct_pass import Outcome


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "apply",
        help="apply the schedules of published scalers once, without Pulumi",
        description="Apply the schedules of all scalers that have publish=True, once. Needs only a kubeconfig: no "
        "Pulumi, backend or lock. Exits with 1 if scaling fails, or if a scaler's record (its ConfigMap) is missing "
        "or invalid.",
        epilog="example: tidescale apply --context staging --dry-run",
    )
    records_options.add_to(parser, "the namespace that the scalers are published in", always=True)
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and write nothing")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.notify.one_run import told

    with told("`tidescale apply`", writes=not args.dry_run) as news:
        return _run(args, news)


def _run(args: argparse.Namespace, news: "Run") -> int:
    from tidescale.engine.engine import Engine
    from tidescale.kube.worker_pool import in_background
    from tidescale.published.batch import Batch, split_orders
    from tidescale.published.direct_pass import DirectScaler, Setting
    from tidescale.published.wide_reader import reader_for
    from tidescale.schedule.clock import read_clock
    from tidescale.watcher.signals import ONE_REQUEST, interrupt, on_stop

    now, engine, stopping = options.now(), Engine(), threading.Event()
    records = records_options.chosen_records(args, engine)
    news.sender += f", for the cluster at {records.cluster.client.server}"
    listing = records.read()
    errors = records.errors_in(listing)
    engine = engine.knowing(map(records.stored, listing.records), now)
    reader = reader_for(records.cluster, (record.spec for record in listing.records))
    setting = Setting(engine, reader, lambda: read_clock(os.environ).now, stopping.is_set)
    batch = Batch(records, setting, [DirectScaler(records, one) for one in listing.records], "tidescale apply")
    show((f"warning: {text}" for text in split_orders(listing)), sys.stderr)
    passes = [
        functools.partial(batch.observe, one.spec.owner)
        if args.dry_run
        else functools.partial(batch.apply, one.spec.owner, listing.last_passes.get(one.name))
        for one in listing.records
    ]
    # Writes that are under way are finished, and checked against their record. A second signal does not wait.
    with on_stop(lambda: interrupt() if stopping.is_set() else stopping.set(), again_after=ONE_REQUEST):
        outcomes = [future.result() for future in [in_background(one) for one in passes]]
    if stopping.is_set():
        errors.append("the command was stopped before all scalers had finished. Run it again.")
    if news.is_heard:
        _gather(news, outcomes, errors, records.cluster)

    if args.json:
        where = {"context": records.cluster.context, "server": records.cluster.client.server}
        scalers = [_as_json(outcome) for outcome in outcomes]
        found = {"namespace": records.namespace, "dry_run": args.dry_run, "scalers": scalers, "errors": errors}
        print(json.dumps(where | found))
    else:
        show(line for outcome in outcomes for line in outcome.lines())
        sys.stdout.flush()
        for outcome in outcomes:
            # An observation has the failures of its plan among its lines.
            failures = outcome.errors if args.dry_run else outcome.failures
            show((f"error: tidescale {outcome.record.spec.name}: {text}" for text in failures), sys.stderr)
        show((f"error: {text}" for text in errors), sys.stderr)
    return 1 if errors or any(outcome.failures for outcome in outcomes) else 0


def _gather(news: "Run", outcomes: "list[Outcome]", errors: list[str], cluster: "Cluster") -> None:
    from tidescale.notify.news import Outages, changes_of, failure, failures_of

    news.problems += map(failure, errors)
    for outcome in outcomes:
        news.problems += failures_of(outcome.record.spec.name, outcome.steps, outcome.failures)
        news.problems += Outages().of(outcome.reports[-1], cluster) if outcome.reports else ()
        news.changes += (change for report in outcome.reports for change in changes_of(report))


def _as_json(outcome: "Outcome") -> dict[str, Any]:
    from tidescale.plan.autoscaling import described
    from tidescale.stack.outputs import of_due

    record, last = outcome.record, outcome.reports[-1] if outcome.reports else None
    changes = [
        {
            "kind": step.workload.kind,
            "namespace": step.workload.namespace,
            "name": step.workload.name,
            "action": step.action,
            "replicas_before": step.workload.replicas,
            "replicas": step.expected,
            "autoscaler": described(step.autoscaler or step.workload.autoscaler),
            "reason": step.reason,
            "schedule": step.schedule and step.schedule.choice,
        }
        for report in outcome.reports
        for step in report.steps
        if step.writes
    ]
    return {
        "name": record.spec.name,
        "owner": record.spec.owner,
        "stack": record.stack,
        **(of_due(last.scaler.due) if last else dict.fromkeys(("replicas", "rule", "next_change"))),
        "changes": changes,
        "warnings": [*(last.all_warnings() if last else ()), *outcome.warnings],
        "errors": outcome.failures,
    }
