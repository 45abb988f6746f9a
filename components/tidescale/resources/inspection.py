"""Runs a pass that only observes, for each scaler of a stack, from outside Pulumi."""

import dataclasses
from datetime import datetime

from tidescale.kube.errors import ClusterError
from tidescale.reconcile.balancer import with_status
from tidescale.reconcile.one_pass import Mode, reconcile
from tidescale.reconcile.report import Report
from tidescale.reconcile.run import Run
from tidescale.resources import outputs, state
from tidescale.resources.deployed import deployed_scalers
from tidescale.resources.state import Props


def inspect_stack(stack: str | None, now: datetime) -> list[Props]:
    scalings = deployed_scalers(stack)
    run = Run()
    for props in scalings:
        run.announce(state.read_scaler(props, now), state.read_identity(props))
    return [_inspect(run, props, now) for props in scalings]


def _inspect(run: Run, props: Props, now: datetime) -> Props:
    scaler = state.read_scaler(props, now, props)
    try:
        cluster = run.cluster(state.read_connection(props).overridden(), state.read_identity(props))
    except ClusterError as error:
        report = Report(scaler, applied=False, failures=(str(error),))
    else:
        report = reconcile(run, cluster, scaler, Mode.OBSERVE, 0, state.read_history(props))
        if balancer := props.get("balancer"):
            report = with_status(cluster, report, balancer["service"])
    steps = (step for step in report.steps if not step.workload.stands_in)
    return {
        "name": scaler.name,
        **outputs.of_due(scaler.due),
        "last_applied": props.get("last_applied"),
        "workloads": [{**outputs.row(step, applied=False), "due": step.expected} for step in steps],
        "load_balancer": dataclasses.asdict(report.status) if report.status else None,
        "warnings": report.all_warnings(),
        "errors": report.all_failures(),
    }
