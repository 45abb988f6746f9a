"""What the API server makes of a template's pod before the scheduler sees it, and whether it refuses it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tidescale.capacity.model import limit_ranges, quota
from tidescale.capacity.model.objects import Footprint, PriorityClass, RuntimeClass
from tidescale.capacity.model.rules import Labels, Toleration
from tidescale.capacity.model.sharing import FrozenMap
from tidescale.capacity.model.sizes import Sizes
from tidescale.capacity.model.snapshot import Snapshot
from tidescale.capacity.model.template import Template
from tidescale.plan.quantity import spelt

_GIVEN_TO_ALL = tuple(
    Toleration(f"node.kubernetes.io/{key}", None, "NoExecute") for key in ("not-ready", "unreachable")
)


@dataclass(frozen=True)
class Admitted:
    template: Template
    """With its defaults, its runtime's additions and its label keys worked in."""
    footprint: Footprint
    priority: PriorityClass
    refusal: str | None


def admit(snapshot: Snapshot, template: Template, labels: Labels) -> Admitted:
    ranges = (snapshot.limit_ranges or {}).get(template.namespace, ())
    runtime = (snapshot.runtime_classes or {}).get(template.runtime_class) or RuntimeClass("")
    priority = _priority(snapshot, template.priority_class)
    sizes = limit_ranges.with_defaults(template.sizes.defaulted(), ranges)
    sizes = sizes._replace(overhead=runtime.overhead or sizes.overhead)
    footprint = quota.footprint(sizes, template.has_deadline, priority.name, template.looks_across_namespaces)
    quotas = (snapshot.quotas or {}).get(template.namespace, ())
    refusals = itertools.chain(
        _class_faults(snapshot, template, runtime),
        _contradictions(sizes),
        limit_ranges.breaches(sizes, ranges),
        filter(None, (quota.unstated(one, sizes, footprint.traits) for one in quotas)),
    )
    completed = replace(
        template,
        labels=labels,
        sizes=sizes,
        node_selector=FrozenMap(template.node_selector | runtime.node_selector),
        tolerations=(*template.tolerations, *runtime.tolerations, *_GIVEN_TO_ALL),
        affinity=tuple(term.for_pod(labels) for term in template.affinity),
        anti_affinity=tuple(term.for_pod(labels) for term in template.anti_affinity),
        spread=tuple(spread.for_pod(labels) for spread in template.spread),
    )
    return Admitted(completed, footprint, priority, next(refusals, None))


def _priority(snapshot: Snapshot, name: str) -> PriorityClass:
    classes = snapshot.priority_classes or {}
    if name:
        return classes.get(name) or PriorityClass(name)
    return min((one for one in classes.values() if one.default), key=lambda one: one.value, default=PriorityClass(""))


def _class_faults(snapshot: Snapshot, template: Template, runtime: RuntimeClass) -> Iterator[str]:
    for kind, name, known in (
        ("PriorityClass", template.priority_class, snapshot.priority_classes),
        ("RuntimeClass", template.runtime_class, snapshot.runtime_classes),
    ):
        if name and known is not None and name not in known:
            yield f'{kind} "{name}" not found'
    for key, value in runtime.node_selector.items():
        if template.node_selector.get(key, value) != value:
            yield f'the nodeSelector {key} conflicts with that of RuntimeClass "{runtime.name}"'


def _contradictions(sizes: Sizes) -> Iterator[str]:
    """A template can be valid, and its pod not be once a LimitRange has filled the gaps."""
    pairs = [(f"container {one.name}'s request", one.requests, "its limit", one.limits) for one in sizes.containers]
    if sizes.requests or sizes.limits:
        pairs += [
            ("the pod's request", sizes.requests, "its limit", sizes.limits),
            ("the containers' request", FrozenMap(sizes.of_containers("requests")), "the pod's", sizes.requests),
            *(
                (f"container {one.name}'s limit", one.limits, "the pod's", sizes.limits)
                for one in sizes.containers
                if one.role == "main"
            ),
        ]
    for lower, amounts, upper, ceilings in pairs:
        for name, amount in amounts.items():
            if amount > ceilings.get(name, amount):
                yield f"invalid pod: {lower} of {spelt(amount)} {name} is above {upper} of {spelt(ceilings[name])}"
