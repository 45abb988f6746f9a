"""What the model leaves out, named only where it could change an answer."""

from collections.abc import Iterator
from typing import NamedTuple

from tidescale.capacity.model.admission import Admitted
from tidescale.capacity.model.members import WorkloadPods
from tidescale.capacity.model.placement import Placement
from tidescale.capacity.model.rules import Taint
from tidescale.capacity.model.state import ClusterState
from tidescale.capacity.model.template import Template
from tidescale.inputs import counted

ORDER = "The count depends on which nodes the scheduler picks, so it is an estimate."
_AUTOSCALER = "A node autoscaler, if the cluster has one, may add nodes."
_PREEMPTION = "Preemption is not modelled: these pods may evict others of lower priority."


class _OtherPods(NamedTuple):
    terminating: int
    pending: int
    select_namespaces: bool


def caveats(
    state: ClusterState, admitted: Admitted, pods: WorkloadPods, placement: Placement, *, short: bool
) -> Iterator[str]:
    """`short` says that a pod was left over."""
    snapshot, template = state.snapshot, admitted.template
    others = state.cached(_OtherPods, lambda: _others(state))
    if placement.order_matters:
        yield ORDER
    if short and not placement.refusal and not template.node_name:
        yield _AUTOSCALER
        lowest = snapshot.lowest_priority
        if admitted.priority.preempts and lowest is not None and lowest < admitted.priority.value:
            yield _PREEMPTION
        yield from _of_extended_resources(state, admitted)
    if short and others.terminating and not admitted.refusal:
        yield f"Room will be freed by {counted(others.terminating, 'terminating pod')} of other workloads."
    if others.pending and placement.placed:
        yield f"Room may be taken first by {counted(others.pending, 'Pending pod')} of other workloads."
    yield from _of_template(template)
    yield from placement.storage_caveats
    yield from _of_shared_claims(state, template)
    newest = pods.newest
    if newest and newest.footprint.requests != admitted.footprint.requests:
        yield (
            "The newest pod requests something other than its template does, perhaps after an edit or through an "
            "injected sidecar. This answer uses the template's requests."
        )
    selects = any(term.namespace_selector for term in (*template.affinity, *template.anti_affinity))
    for kind, objects, matter in (
        ("ResourceQuotas", snapshot.quotas, True),
        ("LimitRanges", snapshot.limit_ranges, True),
        ("RuntimeClasses", snapshot.runtime_classes, template.runtime_class),
        ("PriorityClasses", snapshot.priority_classes, short or (snapshot.quotas or {}).get(template.namespace)),
        ("Namespaces' labels", snapshot.namespaces, selects or others.select_namespaces),
    ):
        if objects is None and matter:
            yield f"No {kind} were read, so this answer ignores them."


def _of_template(template: Template) -> Iterator[str]:
    if template.kind == "DaemonSet":
        yield "A DaemonSet runs one pod per node. This answer counts its pods as if a node could take several."
    if template.claims_devices:
        yield "Dynamic resource allocation is not modelled: the pods' resourceClaims are assumed to be met."
    if template.scheduler:
        yield f"The pods name the scheduler {template.scheduler}, which is assumed to work like the default scheduler."
    if template.gated:
        yield "The pods have scheduling gates, which are assumed to be removed."


def _of_extended_resources(state: ClusterState, admitted: Admitted) -> Iterator[str]:
    for name in admitted.footprint.requests:
        taint = Taint(name, "", "NoSchedule")
        if name in state.snapshot.taint_keys and not any(
            one.key == name or one.tolerates(taint) for one in admitted.template.tolerations
        ):
            yield (
                f"The pods request {name} but do not tolerate its taint. "
                "A cluster with the ExtendedResourceToleration plugin adds that toleration, which is not modelled."
            )


def _of_shared_claims(state: ClusterState, template: Template) -> Iterator[str]:
    claims = (state.snapshot.claims or {}).get(template.namespace, {})
    for name in template.claims:
        if name in claims and set(claims[name].access_modes) == {"ReadWriteOnce"}:
            yield f"The claim {name} is ReadWriteOnce: its pods may be bound to several nodes, but start on only one."


def _others(state: ClusterState) -> _OtherPods:
    bound, waiting = filter(state.holds, state.snapshot.bound), filter(state.holds, state.snapshot.waiting)
    return _OtherPods(
        terminating=sum(pod.terminating for pod in bound),
        # One that the scheduler has turned down stays where it is, unless room is freed.
        pending=sum(state.freed or not pod.unschedulable for pod in waiting),
        select_namespaces=state.snapshot.namespaces is None
        and any(term.namespace_selector for pod in state.snapshot.bound for term in pod.anti_affinity),
    )
