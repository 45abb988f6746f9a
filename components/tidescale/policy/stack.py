"""The resources of a stack that have been seen so far, and which scaler takes which workload.

A question that hangs on an unknown value is answered with None.
"""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from tidescale.plan.kinds import kind_for
from tidescale.plan.selector import requirements
from tidescale.plan.target import Target, kinds_of, literal_namespace, names_one, reaches
from tidescale.policy.declarations import (
    Autoscaler,
    Declaration,
    Labels,
    Namespace,
    Routes,
    Scaler,
    Service,
    Workload,
    every,
    same,
)
from tidescale.policy.outlook import Counts

NAME_LABEL = "kubernetes.io/metadata.name"


class Selected(NamedTuple):
    """A workload that a scaler takes, and its own count."""

    workload: Workload | None
    """None for one that the stack does not declare."""
    own: Counts | None
    sources: tuple[Declaration, ...] = ()
    """The resources that these facts come from."""
    bounds: Counts | None = None
    """Those of its autoscaler."""


@dataclass
class Stack:
    name: str | None
    """None for a schedule file that may be any stack's."""
    noun: str = "stack"
    """What a message calls `name`."""
    scalers: list[Scaler] = field(default_factory=list)
    workloads: list[Workload] = field(default_factory=list)
    patches: list[Workload] = field(default_factory=list)
    autoscalers: list[Autoscaler] = field(default_factory=list)
    namespaces: list[Namespace] = field(default_factory=list)
    services: list[Service] = field(default_factory=list)
    routes: list[Routes] = field(default_factory=list)
    complete: bool = False
    """Whether the program has ended, so that what is absent will stay absent."""
    _made_by: dict[str | None, Workload] = field(default_factory=dict)
    _places: dict[object, int] = field(default_factory=dict)
    _excluded: set[tuple[object, str]] = field(default_factory=set)

    def add(self, declaration: Declaration) -> None:
        match declaration:
            case Scaler():
                at = self._places.setdefault(declaration.identity, len(self.scalers))
                self.scalers[at : at + 1] = [declaration]
            case Workload(is_patch=True):
                self.patches.append(declaration)
            case Workload():
                self.workloads.append(declaration)
                if declaration.component is not None:
                    self._made_by[declaration.component] = declaration
            case Autoscaler():
                self.autoscalers.append(declaration)
            case Namespace():
                self.namespaces.append(declaration)
                if declaration.excluded and declaration.name:
                    self._excluded.add((declaration.cluster, declaration.name))
            case Service():
                self.services.append(declaration)
            case Routes():
                self.routes.append(declaration)

    def workload_of(self, component: str | None) -> Workload | None:
        return self._made_by.get(component)

    def selects(self, scaler: Scaler, workload: Workload) -> bool | None:
        if workload.excluded or (workload.cluster, workload.namespace) in self._excluded:
            return False
        if workload.is_patch and (own := self.workload_of(scaler.component)):
            fields = ("kind", "name", "namespace", "cluster")
            return every(same(getattr(own, name), getattr(workload, name)) for name in fields)
        if scaler.component is not None:
            return scaler.component == workload.component
        found = scaler.has_target(lambda one: self.matches(one, workload))
        return every((found, same(scaler.cluster, workload.cluster)))

    def selected(self, scaler: Scaler) -> list[Workload]:
        own = self.workload_of(scaler.component)
        return [workload for workload in ([own] if own else self.workloads) if self.selects(scaler, workload)]

    def members(self, scaler: Scaler) -> list[Selected]:
        """Those with a count that the stack declares, and then one for each target that finds none of them."""
        if scaler.component is not None:
            # Until the program ends, an autoscaler may yet come to set the count that was left out.
            usual = Counts(1, 1) if scaler.born_at_one and self.complete else None
            workload = self.workload_of(scaler.component)
            return [self._member(workload, scaler.own, usual) if workload else Selected(None, scaler.own)]
        taken = [one for one in self.selected(scaler) if one.component is None and one.has_count]
        idle = [one for one in scaler.targets if not any(self.matches(one, workload) for workload in taken)]
        others = len(idle) + (scaler.has_unknown_targets or not scaler.targets)
        return [*(self._member(workload, workload.own) for workload in taken), *[Selected(None, None)] * others]

    def switches(self, scaler: Scaler) -> list[Selected]:
        """Those that the stack declares, and that are only on or off."""
        return [Selected(one, one.own, (one,)) for one in self.selected(scaler) if not one.has_count]

    def allows_volume_deletion(self, scaler: Scaler, workload: Workload) -> bool | None:
        """The first target that matches decides."""
        first = next((one for one in scaler.targets if self.matches(one, workload) is not False), None)
        return None if first is None else first.allow_volume_deletion

    def target_for(self, scaler: Scaler, workload: Workload) -> Target | None:
        """The first that certainly matches."""
        return next((one for one in scaler.targets if self.matches(one, workload)), None)

    def reaches(self, target: Target, namespace: str | None, near: Declaration) -> bool | None:
        """Whether a target covers a namespace of the cluster that `near` is in."""
        if namespace is None:
            return None
        if (by_name := reaches(target, namespace, None)) is not None:
            return by_name
        selector = target.namespace_selector or ""
        for declared in self.namespaces:
            if declared.name == namespace and same(declared.cluster, near.cluster) and declared.labels is not None:
                return selected_by(selector, {**declared.labels, NAME_LABEL: namespace})
        return selected_by(selector, {one.key: None for one in requirements(selector)} | {NAME_LABEL: namespace})

    def matches(self, target: Target, workload: Workload) -> bool | None:
        if not has_kind(target, workload.kind):
            return False
        name = workload.name
        if name is None:
            named = True if target.name in (None, "*") and not target.exclude else None
        else:
            named = fnmatchcase(name, target.name or "*") and not any(fnmatchcase(name, one) for one in target.exclude)
        if named is False:
            return False
        labelled = selected_by(target.selector or "", workload.labels)
        return every((named, labelled, self.reaches(target, workload.namespace, workload)))

    def _member(self, workload: Workload, own: Counts | None, usual: Counts | None = None) -> Selected:
        """A declared count comes before an autoscaler's bounds, so that it cannot matter which Pulumi sends first."""
        for autoscaler in self.autoscalers:
            kind, name = autoscaler.target
            place = (same(autoscaler.namespace, workload.namespace), same(autoscaler.cluster, workload.cluster))
            scales_it = every((kind == workload.kind, same(name, workload.name), *place))
            if scales_it is not False:
                bounds = autoscaler.bounds if scales_it else None
                return Selected(workload, own or bounds, (workload, autoscaler), bounds)
        return Selected(workload, own or usual, (workload,))


def is_open(target: Target) -> bool:
    """Whether it may take any number of workloads."""
    return not names_one(target) or literal_namespace(target) is None


def has_kind(target: Target, kind: str) -> bool:
    if kind in target.kind:
        return True
    if kind_for(kind).plural:
        return any(one.key == kind for one in kinds_of(target))
    name, _, group = kind.lower().partition(".")
    return any(f"{word}{ending}" in target.kind for word in (name, f"{name}s") for ending in ("", f".{group}"))


def selected_by(selector: str, labels: Labels | None) -> bool | None:
    known = {key: value for key, value in (labels or {}).items() if value is not None}
    return every(
        None if labels is None or labels.get(one.key, "") is None else one.matches(known)
        for one in requirements(selector)
    )
