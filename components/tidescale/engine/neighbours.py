"""What other objects mean for a workload: the budgets over its pods, and the Rollout whose template it is."""

import functools
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

from tidescale.engine.details import Details
from tidescale.kube.errors import ClusterError, UnknownKindError, is_forbidden
from tidescale.kube.interfaces import Reader
from tidescale.plan.budgets import with_covered
from tidescale.plan.kinds import KINDS, Kind, kind_key
from tidescale.plan.labels import ORIGINAL, read_count
from tidescale.plan.original import count_due
from tidescale.plan.pointers import value_at
from tidescale.plan.spec import Scaler
from tidescale.plan.workload import ListScope, Namespace, Workload
from tidescale.schedule import Replicas


@dataclass
class Neighbours:
    reader: Reader
    scaler: Scaler
    since: float
    wide: bool
    listed: Sequence[Workload]
    """All that the pass has listed, whether or not a target takes them."""
    warnings: list[str]

    def with_covered(self, workloads: list[Workload]) -> list[Workload]:
        return [self._covering(one) if one.content and one.content.kind.is_budget else one for one in workloads]

    def budgets(self, workloads: Sequence[Workload], known: Mapping[str, Namespace]) -> tuple[Workload, ...]:
        """Those beside workloads that are due to shrink, but not to zero. They only warn, so need no right."""
        namespaces = {
            one.namespace
            for one in workloads
            if one.pod_labels and 0 < count_due(self._due(one, known), own := _own(one)) < own
        }
        found = (budget for kind in KINDS if kind.is_budget for budget in self._list(kind, namespaces)[0])
        return tuple(self._covering(budget) for budget in found if budget.namespace in namespaces)

    def with_templates(self, workloads: list[Workload], namespaces: Mapping[str, Namespace]) -> list[Workload]:
        """Marks those that a wildcard would start, and that are only another workload's pod template."""
        if not any(count_due(due, 0) for due in self.scaler.possibly_due):
            return workloads
        idle = [
            one
            for one in workloads
            if _own(one) == 0
            and one.behaviour.by_default
            and count_due(self._due(one, namespaces), 0)
            and not self.scaler.names(one, namespaces.get(one.namespace))
        ]
        changes: dict[str, Workload] = {}
        for kind in (kind for kind in KINDS if kind.template_ref):
            found, errors = self._list(kind, {one.namespace for one in idle})
            referrers = {(one.namespace, *_referred(one, kind)): one.name for one in found}
            for one in idle:
                if name := referrers.get((one.namespace, one.kind, one.name)):
                    changes[one.uid] = replace(one, inert=f"it is only the template of the {kind.name} {name}")
                elif (error := errors.get(one.namespace)) and not is_forbidden(error):
                    changes[one.uid] = replace(
                        one, problem=f"cannot tell whether it is a {kind.name}'s template: {error}"
                    )
            if denied := [error for error in errors.values() if is_forbidden(error)]:
                self.warnings.append(f"cannot see {kind.name}s, so it may start the template of one: {denied[0]}")
        return [changes.get(one.uid, one) for one in workloads]

    def _due(self, workload: Workload, namespaces: Mapping[str, Namespace]) -> Replicas:
        return self.scaler.schedule_for(workload, namespaces.get(workload.namespace)).due.replicas

    def _list(self, kind: Kind, namespaces: Set[str]) -> tuple[list[Workload], dict[str, ClusterError]]:
        def read(namespace: str) -> list[Workload]:
            try:
                return self.reader.workloads(ListScope(kind.key, namespace), self.since)
            except UnknownKindError:
                return []

        return Details(self.reader, self.since, self.wide).gather(read, namespaces)

    def _covering(self, budget: Workload) -> Workload:
        return with_covered(budget, self._by_namespace.get(budget.namespace, ()))

    @functools.cached_property
    def _by_namespace(self) -> dict[str, list[Workload]]:
        found: dict[str, list[Workload]] = {}
        for one in self.listed:
            # One that has no pods of its own, such as a Rollout's template, holds no budget in force.
            if one.lacks_count or _own(one):
                found.setdefault(one.namespace, []).append(one)
        return found


def _own(workload: Workload) -> int:
    saved = read_count(workload.saved.get(ORIGINAL))
    return workload.replicas if saved is None else saved


def _referred(workload: Workload, kind: Kind) -> tuple[str, object]:
    reference = value_at(workload.content.raw, kind.template_ref or "") if workload.content else None
    if not isinstance(reference, dict):
        return "", None
    group = str(reference.get("apiVersion", "")).rpartition("/")[0]
    return kind_key(str(reference.get("kind")), group), reference.get("name")
