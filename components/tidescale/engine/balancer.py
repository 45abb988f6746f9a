"""Adds a load balancer's status to the report of its pass."""

import time
from collections.abc import Iterator
from dataclasses import replace

from tidescale.balancer.status import BalancerState, Status, status_of
from tidescale.engine.report import Report
from tidescale.kube.api_resources import PODS, SERVICES
from tidescale.kube.balancers import read_rollout, read_service
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError, RefusedError
from tidescale.kube.informer import Informer
from tidescale.kube.pods import read_pod
from tidescale.plan.kinds import BUILT_IN, DEPLOYMENT
from tidescale.schedule.durations import format_duration

_PAUSE = 0.5
_FOR_PODS = 60.0
_FOR_A_CLOUD_TO_SHOW = 10.0


def with_status(cluster: Cluster, report: Report, *, wait: bool = False, edited: bool = False) -> Report:
    """With `wait`, give it time to settle, and fail if a rollout does not finish or an edit has left no pod ready.

    Pulumi then deletes nothing, and so keeps what the old pods need in order to serve and to restart.
    """
    scaler, service = report.scaler, report.scaler.balancer_service
    if service is None or not scaler.targets:
        return report
    [target] = scaler.targets
    began = time.monotonic()
    try:
        with Informer(cluster) as informer:
            for observed in _looks(cluster, informer, target.namespace or "", target.name or "", service):
                status = status_of(observed)
                patience = _timeouts(observed, status, scaler.ready_timeout.total_seconds()) if wait else 0
                if time.monotonic() - began >= patience:
                    break
    except ClusterError as error:
        return replace(report, failures=(*report.failures, f"cannot read the load balancer's status: {error}"))
    report = replace(report, status=status)
    cause = status.error_message or f"it has not finished after {format_duration(scaler.ready_timeout)}"
    if wait and observed.rollout and observed.rollout.old_pods:
        failure = (
            f"the rollout is stuck: {cause}. The old pods are kept, but only until the load balancer is next scaled "
            "to 0. Fix the cause, or undo the change."
        )
    elif edited and status.phase == "failed" and not status.ready_replicas:
        failure = f"the load balancer has no ready pod after this change: {cause}. Fix the cause, or undo the change."
    else:
        warnings = [f"the load balancer has failed: {cause}"] if status.phase == "failed" else []
        return replace(report, warnings=(*report.warnings, *warnings))
    return replace(report, failures=(*report.failures, failure))


def _looks(cluster: Cluster, informer: Informer, namespace: str, name: str, service: str) -> Iterator[BalancerState]:
    """The first is read directly, since most passes need no other."""
    yield (observed := cluster.balancer(namespace, name, service))
    store, reflector, deployments = informer.store, informer.reflector, BUILT_IN[DEPLOYMENT]
    for kind, read in ((deployments, read_rollout), (SERVICES, read_service), (PODS, read_pod)):
        informer.track(kind, read)
    try:
        reflector.follow(deployments, namespace, name=name)
        reflector.follow(SERVICES, namespace, name=service)
        reflector.follow(PODS, namespace, selector=observed.rollout.selector if observed.rollout else None)
    except RefusedError:
        # A role may let us get the Service without listing any.
        while True:
            time.sleep(_PAUSE)
            yield cluster.balancer(namespace, name, service)
    while True:
        informer.wait(_PAUSE)
        rollout = store.get_by_key(deployments.key, f"{namespace}/{name}")
        yield BalancerState(
            rollout, store.get_by_key(SERVICES.key, f"{namespace}/{service}"), tuple(store.list(PODS.key))
        )


def _timeouts(observed: BalancerState, status: Status, timeout: float) -> float:
    rollout, front = observed.rollout, observed.front
    if rollout is None or front is None or status.phase == "deleting":
        return 0
    if not rollout.is_current:
        return min(timeout, _FOR_PODS)
    # Old pods that fail may be the very reason for the rollout.
    broken = any(pod.fault and rollout.is_new(pod) and not (pod.terminating or pod.ended) for pod in observed.pods)
    if front.awaits_cloud or (rollout.old_pods and rollout.error is None and not broken):
        return timeout
    if status.error_reason is None and not status.replicas == status.ready_replicas == status.desired_replicas:
        return min(timeout, _FOR_PODS)
    return 0 if front.address else min(timeout, _FOR_A_CLOUD_TO_SHOW)
