"""Lets go of the workloads of a scaler that is being deleted."""

import functools
import itertools
import time
from dataclasses import replace

from tidescale.engine.engine import REBIND, Mode
from tidescale.engine.stored import History, StoredScaler
from tidescale.errors import TidescaleError
from tidescale.kube.cluster import Cluster
from tidescale.kube.connection import ClusterRef
from tidescale.kube.errors import ClusterError, UnreachableError
from tidescale.plan.step import Action
from tidescale.plan.target import scopes
from tidescale.published.publisher import withdraw
from tidescale.resources.cli_process import replacing_cli
from tidescale.resources.notes import successors
from tidescale.resources.provider_process import ENGINE, failure_text, is_on, now, say, warn
from tidescale.resources.publishing import with_heirs_counted
from tidescale.stack import searched, state
from tidescale.stack.state import Props

DELETE_UNREACHABLE = "PULUMI_K8S_DELETE_UNREACHABLE"

_deleted: dict[str, Props] = {}


def delete_scaling(props: Props) -> None:
    _release(props, props["owner"], state.read_history(props), _first_deletion())
    _deleted[props["owner"]] = props


def delete_owner(owner: str, props: Props) -> None:
    """Release what the scaling resource did not know of, because it was killed while being created or updated."""
    scaling, since = _deleted.get(owner), _first_deletion()
    left = state.read_scopes(searched.without(props.get("searched"), (scaling or {}).get("cleared")))
    if scaling is not None:
        covered = scopes(state.read_targets(scaling))
        left, props = left - covered, {**props, "targets": []}
        if "declared" in scaling:
            # Its workload has been deleted since, and may have left an autoscaler with bounds of ours.
            left, since = covered, time.monotonic()
    if left or state.read_published_in(props) not in (None, state.read_published_in(scaling or {})):
        _release(props, owner, History(searched=left, denied=left), since)


def may_abandon(props: Props) -> bool:
    return is_on(DELETE_UNREACHABLE) or bool((props.get("connection") or {}).get("delete_unreachable"))


@functools.cache
def _first_deletion() -> float:
    return time.monotonic()


def _record_to_remove(scaler: StoredScaler, cluster: Cluster) -> str | None:
    """Its namespace. A replacement has the same owner id, and so the same record."""
    spec, staying = scaler.spec, itertools.chain(*ENGINE.registry.scalers_on(cluster.identity))
    is_replaced = any((one.owner, one.published_in) == (spec.owner, spec.published_in) for one in staying)
    return None if is_replaced else spec.published_in


def _release(props: Props, owner: str, history: History, since: float) -> None:
    name = props["name"]
    way_out = f"To delete it all the same, and leave its workloads as they are, set {DELETE_UNREACHABLE}=true."
    scaler = state.read_leaving_scaler(props, owner, history)
    if is_on(REBIND):
        scaler = replace(scaler, cluster=ClusterRef(scaler.cluster.connection))
    try:
        writer = ENGINE.writer(scaler.cluster)
    except UnreachableError as error:
        if not may_abandon(props):
            raise ClusterError(f"{error} {way_out}") from None
        warn(name, f"deleted without releasing its workloads, as {DELETE_UNREACHABLE} allows: {error}")
        return
    if process := replacing_cli():
        for successor in successors(process):
            ENGINE.registry.announce(state.read_scaler(successor, {}), now())

    if namespace := _record_to_remove(scaler, writer.cluster):
        try:
            followed = withdraw(writer.cluster, namespace, owner, now()) or ()
        except ClusterError as error:
            # A runner would take back whatever was released.
            if not may_abandon(props):
                raise ClusterError(f"the scaler {name!r} was not deleted: {error} {way_out}") from None
            warn(
                name, f"deleted with its record and its workloads as they are, as {DELETE_UNREACHABLE} allows: {error}"
            )
            return
        # Until this moment a direct pass may have written, wherever the record reached.
        history = history.with_searched(scopes(followed))
        scaler, since = replace(scaler, history=history), time.monotonic()
    report = with_heirs_counted(scaler, ENGINE.run(scaler, now(), Mode.APPLY, since))
    if report.writes or report.warnings:
        say(report.lines())
    if failures := report.all_failures():
        unseen_only = not any(step.failure for step in report.steps)
        if not (may_abandon(props) and unseen_only):
            raise TidescaleError(failure_text(name, [*failures, way_out] if unseen_only else failures))
        warn(name, f"deleted without releasing all of its workloads, as {DELETE_UNREACHABLE} allows: {failures[0]}")
    for step in report.steps if "declared" in props else ():
        if step.action is Action.RELEASE and not step.workload.stands_in:
            writer.give_up_fields(step.workload)
