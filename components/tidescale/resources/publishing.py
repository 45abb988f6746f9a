"""Keeps a scaler's record as the stack has it, around each of Pulumi's passes."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace

from tidescale.engine.engine import Mode
from tidescale.engine.report import Report
from tidescale.engine.stored import StoredScaler
from tidescale.errors import TidescaleError
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError
from tidescale.plan.step import Action
from tidescale.plan.target import scopes
from tidescale.published.ledgers import Ledgers
from tidescale.published.publisher import explained, publisher_of, withdraw
from tidescale.published.record import Record, record_name
from tidescale.published.records import Records
from tidescale.resources.provider_process import ENGINE, now
from tidescale.savings.rates import rates_found
from tidescale.stack import outputs, state
from tidescale.stack.state import Props

Run = Callable[[StoredScaler, float], Report]
"""The pass itself. Its lists must begin after the moment that it is given."""


def with_record(scaler: StoredScaler, props: Props, olds: Props, mode: Mode, since: float, run: Run) -> Report:
    """A record that cannot be written fails the pass, but holds no count back."""
    namespace, earlier = scaler.spec.published_in, state.read_published_in(olds)
    if namespace is None and earlier is None:
        return with_heirs_counted(scaler, run(scaler, since))
    cluster, owner = ENGINE.connect(scaler.cluster), scaler.spec.owner
    publisher = namespace and publisher_of(cluster, namespace, owner)
    record = _record_of(scaler, props, cluster) if publisher else None
    changes, failures, replaced = [], [], None
    if earlier not in (None, namespace) and earlier:
        changes.append(f"{'removed' if mode is Mode.APPLY else 'would remove'} its record from the namespace {earlier}")
        try:
            replaced = withdraw(cluster, earlier, owner, now()) if mode is Mode.APPLY else None
        except ClusterError as error:
            changes, failures = [], [str(error)]
    try:
        if publisher and record and mode is Mode.APPLY:
            if (written := publisher.publish(record)) is not None:
                changes.append(f"published its record, {namespace}/{publisher.name}")
                replaced = (*(replaced or ()), *written) or replaced
        elif publisher and record and not publisher.is_current(record):
            changes.append(f"would publish its record in the namespace {namespace}")
    except ClusterError as error:
        publisher = None
        failures.append(explained(f"cannot publish its record in the namespace {namespace}", error))
    if replaced is not None:
        # Until this moment a direct pass may have written by the old record, wherever that reached.
        scaler, since = replace(scaler, history=scaler.history.with_searched(scopes(replaced))), time.monotonic()
    report = with_heirs_counted(scaler, run(scaler, since))
    if publisher and record and mode is Mode.APPLY:
        settled = state.read_declared(props, olds | outputs.of_declared(report, props.get("declared")))
        try:
            if settled != record.spec.declared:
                publisher.publish(replace(record, spec=replace(record.spec, declared=settled)))
            report = replace(report, warnings=(*report.warnings, *publisher.note(record, report)))
        except ClusterError as error:
            failures.append(explained(f"cannot keep its record in the namespace {namespace} up to date", error))
    return replace(report, failures=(*failures, *report.failures), published=tuple(changes))


def with_heirs_counted(scaler: StoredScaler, report: Report) -> Report:
    """A published scaler that this pass has handed workloads to, as after a rename, may have had its own pass."""
    owners = {step.result.owner for step in report.steps if step.action is Action.HAND_OVER}
    if not (owners and report.applied):
        return report
    cluster = ENGINE.connect(scaler.cluster)
    for heir in itertools.chain(*ENGINE.registry.scalers_on(cluster.identity)):
        if heir.owner not in owners or heir.published_in is None:
            continue
        records = Records(cluster, heir.published_in)
        try:
            if record := records.find(record_name(heir.owner)):
                seen = ENGINE.knowing([], now()).run(records.stored(record), now(), Mode.OBSERVE, time.monotonic())
                if not seen.is_partial:
                    Ledgers(records).recount(record.name, rates_found(seen.steps, heir.owner), now())
        except TidescaleError as error:
            warning = f"`tidescale report` counts what {heir.name!r} has taken over only from its next pass: {error}"
            report = replace(report, warnings=(*report.warnings, warning))
    return report


def _record_of(scaler: StoredScaler, props: Props, cluster: Cluster) -> Record:
    """Without a job's own correlation id, which would change it with every run."""
    spec = replace(scaler.spec, correlation_id=props.get("correlation_id") or "")
    return Record(spec, props["publish"]["stack"], scaler.cluster.identity or cluster.identity)
