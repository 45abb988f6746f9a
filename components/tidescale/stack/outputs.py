"""What a pass leaves in the stack. It is bounded, so that state does not grow with the fleet."""

import hashlib
from dataclasses import asdict

from tidescale.engine.report import Report
from tidescale.plan.labels import StateLabels
from tidescale.plan.step import Action, Step
from tidescale.schedule import Decision
from tidescale.schedule.instants import format_instant
from tidescale.stack.state import Props, write_scopes

_LISTED_WORKLOADS = 50
_LISTED_FAILURES = 100


def of_due(due: Decision) -> Props:
    found = due.to_json()
    return {"replicas": found["replicas"], "rule": found["rule"], "next_change": found["until"]}


def of_report(report: Report) -> Props:
    steps = [step for step in report.steps if not step.workload.stands_in]
    after = (step.result if report.applied else step.workload for step in steps)
    ours = [0 if one.behaviour.is_switch else one.replicas for one in after if one.owner == report.scaler.owner]
    totals = {
        "workloads": len(ours),
        "replicas": sum(ours),
        "changed": sum(report.applied and step.change != 0 for step in steps),
        "skipped": sum(step.state is None and step.failure is None for step in steps),
        "failed": sum(step.failure is not None for step in steps),
    }
    first = sorted(steps, key=lambda step: (step.failure is None, step.warning is None and step.blocker is None))
    outputs = {
        "totals": totals,
        "workloads": [row(step, report.applied) for step in first[:_LISTED_WORKLOADS]],
        "held": write_scopes(report.history.held),
        "denied": write_scopes(report.history.denied),
    }
    applied = {"last_applied": format_instant(report.scaler.now), "warned": warned_of(report)}
    return outputs | applied if report.applied else outputs


def warned_of(report: Report) -> str | None:
    """A digest of the Events that teams are owed, by which an update with nothing to scale sees a new one."""
    owed = sorted(f"{one.uid} {problem}" for one, problem in report.bad_choices()) if report.scaler.events else []
    return hashlib.sha256("\n".join(owed).encode()).hexdigest()[:16] if owed else None


def of_declared(report: Report, declared: Props | None) -> Props:
    """Nothing for a workload that was not seen, so that what the stack knows of it stays."""
    step = next((step for step in report.steps if report.scaler.target_for(step.workload, None)), None)
    outputs: Props = {}
    if report.status is not None:
        outputs["status"] = {key: value for key, value in asdict(report.status).items() if value is not None}
    if declared is None or step is None:
        return outputs
    workload = step.result if report.applied else step.workload
    if report.applied and step.state is not None and step.action in (Action.SCALE, Action.RELEASE):
        outputs["settled"] = {"uid": workload.uid} | {key: declared[key] for key in ("replicas",) if key in declared}
    if (layout := workload.layout) is not None and layout.service:
        domain = f"{layout.service}.{workload.namespace}.svc.{declared['cluster_domain']}"
        outputs["dns_names"] = [f"{workload.name}-{ordinal}.{domain}" for ordinal in layout.ordinals(workload.replicas)]
    return outputs


def of_failures(failures: list[str], at: float) -> Props:
    if not failures:
        return {"failures": None, "failed_at": None}
    if (more := len(failures) - _LISTED_FAILURES) > 0:
        failures = [*failures[:_LISTED_FAILURES], f"and {more:,} more"]
    return {"failures": failures, "failed_at": at}


def row(step: Step, applied: bool) -> Props:
    workload = step.result if applied else step.workload
    try:
        original = StateLabels.read(workload.labels).original
    except ValueError:
        original = None
    return {
        "kind": workload.kind,
        "namespace": workload.namespace,
        "name": workload.name,
        "replicas": workload.replicas,
        "ready": min(workload.ready_pods, workload.replicas),
        "original": workload.replicas if original is None else original,
        "reason": "failed" if step.failure else step.reason,
        "blocked_by": workload.blocker(workload.replicas),
    }
