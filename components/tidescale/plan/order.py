"""Who waits for whom: lower orders wake first and sleep last."""

from collections.abc import Iterable, Iterator, Sequence, Set

from tidescale.inputs import listed
from tidescale.plan.step import Action, Step
from tidescale.plan.workload import Workload
from tidescale.plan.workload_schedule import SCHEDULE


def is_ready(workload: Workload, step: Step) -> bool:
    """`workload` is as it is now, after the step."""
    wanted = max(workload.replicas, step.left_to_keda or 0)
    before, now = step.workload.content, workload.content
    if wanted and step.change > 0 and before and now and now.has_the_status_of(before):
        return False
    return wanted == 0 or (workload.status_is_current and workload.ready_pods >= wanted)


def has_shrunk(workload: Workload, step: Step) -> bool:
    wanted = workload.replicas if step.left_to_keda is None else step.left_to_keda
    return workload.status_is_current and workload.pods <= wanted


def waits_for(step: Step, other: Step, shared: Set[str]) -> bool:
    """Whether `step`'s change comes after `other` has settled.

    A workload relies on the lower orders in its own namespace and in the `shared` ones, which targets name literally.
    """
    if step.order is None or other.order is None or not step.change:
        return False
    if step.change > 0:
        return other.change >= 0 and _relies_on(step, other, shared)
    return (other.change < 0 or other.expected == 0) and _relies_on(other, step, shared)


def alike(steps: Iterable[Step]) -> list[list[Step]]:
    """Group the steps that `waits_for` cannot tell apart, so that a fleet is ordered by groups and not by pairs."""
    groups: dict[object, list[Step]] = {}
    for step in steps:
        key = (step.workload.namespace, step.order, step.change > 0, step.change < 0, step.expected == 0)
        groups.setdefault(key, []).append(step)
    return list(groups.values())


def up_too_early(steps: Sequence[Step], shared: Set[str]) -> Iterator[str]:
    """Warnings for the workloads that are due to be up while a lower order sleeps by another schedule."""
    scaled = [step for step in steps if step.action is Action.SCALE and step.workload.behaviour.keeps_pods]
    asleep: dict[str, dict[object, Step]] = {}
    highest: dict[str, int] = {}
    for step in scaled:
        namespace, order = step.workload.namespace, step.order or 0
        highest[namespace] = max(order, highest.get(namespace, order))
        if step.expected == 0 and step.state and step.state.original:
            asleep.setdefault(namespace, {}).setdefault((order, _choice(step)), step)
    found: dict[str, list[str]] = {}
    for step in (step for step in scaled if step.expected):
        order = step.order or 0
        # A namespace that has this order itself is an environment of its own, and serves no other.
        places = [step.workload.namespace, *(name for name in shared if highest.get(name, order) < order)]
        for lower in (one for name in places for one in asleep.get(name, {}).values()):
            if (lower.order or 0) < order and _choice(lower) != _choice(step):
                found.setdefault(str(lower.workload), []).append(str(step.workload))
                break
    for sleeper, awake in found.items():
        yield (
            f"{listed(awake)}: it is due to be up, but {sleeper}, which has a lower order, sleeps by another schedule. "
            f"Give them the same {SCHEDULE}."
        )


def _choice(step: Step) -> str | None:
    return step.schedule.choice if step.schedule else None


def _relies_on(upper: Step, lower: Step, shared: Set[str]) -> bool:
    near = lower.workload.namespace == upper.workload.namespace or lower.workload.namespace in shared
    return near and (lower.order or 0) < (upper.order or 0)
