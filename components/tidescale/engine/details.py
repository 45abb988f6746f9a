"""Adds what a workload's own list does not tell: a custom kind's count, its autoscaler, its pods and its duty."""

import functools
from collections.abc import Callable, Container, Iterable, Set
from dataclasses import dataclass, field, replace
from typing import TypeVar

from tidescale.kube.errors import ClusterError, is_forbidden
from tidescale.kube.interfaces import Reader
from tidescale.plan.labels import APPLIED, ORIGINAL
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.stateful_set import Pod
from tidescale.plan.workload import HPA, SCALED_OBJECT, Autoscaler, ListScope, Workload

Item = TypeVar("Item", Autoscaler, Pod, Workload)

_UNSEEN = (
    "its labels show that it has an autoscaler, which this user may not list. Grant list and patch on the "
    "autoscaler's kind."
)


@dataclass
class Details:
    reader: Reader
    since: float
    wide: bool = False
    """Whether to try one list for all namespaces first."""
    warnings: list[str] = field(default_factory=list)
    _autoscalers: dict[tuple[str, str, str], list[Autoscaler]] = field(default_factory=dict)
    _unknown: dict[str, ClusterError] = field(default_factory=dict)
    _denied: set[str] = field(default_factory=set)

    def read_autoscalers(self, namespaces: Set[str]) -> list[Autoscaler]:
        """Those that are ours to change, if their workloads are."""
        for kind in (HPA, SCALED_OBJECT):
            found, errors = self.gather(functools.partial(self._list_autoscalers, kind), namespaces)
            for one in found:
                if not one.deleting:
                    self._autoscalers.setdefault((one.namespace, *one.target), []).append(one)
            self._unknown |= {name: error for name, error in errors.items() if not is_forbidden(error)}
            self._denied |= errors.keys() - self._unknown.keys()
            if denied := [error for error in errors.values() if is_forbidden(error)]:
                self.warnings.append(f"cannot see {kind}s, so one of them may undo a count: {denied[0]}")
        return [one for found in self._autoscalers.values() for one in found if not one.from_keda]

    def with_autoscaler(self, workload: Workload) -> Workload:
        if error := self._unknown.get(workload.namespace):
            return replace(workload, problem=f"cannot tell whether it has an autoscaler: {error}")
        found = self._autoscalers.get((workload.namespace, workload.kind, workload.name))
        if not workload.behaviour.takes_autoscaler:
            return workload
        if not found:
            # An original without an applied count is saved under an autoscaler, whose bounds would stay moved.
            unseen = workload.namespace in self._denied and ORIGINAL in workload.saved and APPLIED not in workload.saved
            return replace(workload, problem=_UNSEEN) if unseen and workload.problem is None else workload
        own = [one for one in found if not one.from_keda]
        if not own:
            return replace(
                workload,
                problem="KEDA scales it, but its ScaledObject cannot be seen. Grant list on scaledobjects.",
            )
        if len(own) > 1:
            return replace(workload, problem=f"it has several autoscalers: {', '.join(map(str, own))}. Keep one.")
        return replace(workload, autoscaler=own[0])

    def with_counts_and_pods(self, workloads: Iterable[Workload]) -> list[Workload]:
        counted = list(workloads)
        if any(workload.lacks_count for workload in counted):
            counted = [workload for workload in self.reader.each(self._with_count, counted) if workload]
        namespaces = {workload.namespace for workload in counted if workload.layout}
        # Without the right to list pods, a set's own status has to do.
        pods, errors = self.gather(lambda scope: self.reader.pods(scope, self.since), namespaces)
        return with_pods(counted, pods, errors)

    def with_duties(self, workloads: list[Workload]) -> list[Workload]:
        """Marks those that serve a webhook or an aggregated API, for a pass that would take them to zero."""
        namespaces = {workload.namespace for workload in workloads if workload.pod_labels}
        if not namespaces:
            return workloads
        try:
            backends = [one for one in self.reader.backends(self.since) if one.namespace in namespaces]
            selectors = self.reader.each(lambda one: self.reader.selector_of(one, self.since), backends)
        except ClusterError as error:
            problem = f"cannot tell whether it serves a webhook: {error}"
            return [replace(one, problem=one.problem or problem) if one.replicas else one for one in workloads]

        def with_duty(workload: Workload) -> Workload:
            for backend, selector in zip(backends, selectors, strict=True):
                if (
                    backend.namespace == workload.namespace
                    and selector
                    and selector.items() <= workload.pod_labels.items()
                ):
                    return replace(workload, duty=f"it serves {backend.serves}")
            return workload

        return list(map(with_duty, workloads))

    def _list_autoscalers(self, kind: str, namespace: str) -> list[Autoscaler]:
        return self.reader.autoscalers(ListScope(kind, namespace), self.since)

    def _with_count(self, workload: Workload) -> Workload | None:
        if not workload.lacks_count:
            return workload
        try:
            return self.reader.read_workload(workload)
        except ClusterError as error:
            return replace(workload, problem=f"cannot read its count: {error}")

    def gather(
        self, read: Callable[[str], list[Item]], namespaces: Set[str]
    ) -> tuple[list[Item], dict[str, ClusterError]]:
        if self.wide and namespaces:
            try:
                return read(EVERYTHING), {}
            except ClusterError as error:
                if not is_forbidden(error):
                    return [], dict.fromkeys(namespaces, error)
        errors: dict[str, ClusterError] = {}

        def attempt(namespace: str) -> list[Item]:
            try:
                return read(namespace)
            except ClusterError as error:
                errors[namespace] = error
                return []

        return [item for found in self.reader.each(attempt, sorted(namespaces)) for item in found], errors


def with_pods(workloads: Iterable[Workload], pods: Iterable[Pod], unseen: Container[str]) -> list[Workload]:
    """`unseen` are the namespaces whose pods could not be read."""
    by_set: dict[tuple[str, str], list[Pod]] = {}
    for pod in pods:
        if parts := pod.set_and_ordinal:
            by_set.setdefault((pod.namespace, parts[0]), []).append(pod)
    return [
        one if one.namespace in unseen else _with_pods(one, by_set.get((one.namespace, one.name), []))
        for one in workloads
    ]


def _with_pods(workload: Workload, pods: list[Pod]) -> Workload:
    if workload.layout is None:
        return workload
    members = workload.layout.members(pods)
    wanted = set(workload.layout.ordinals(workload.replicas))
    ready = sum(ordinal in wanted and pod.trouble is None for ordinal, pod in members.items())
    return replace(workload, named_pods=tuple(pods), pods=len(members), ready_pods=ready, status_is_current=True)
