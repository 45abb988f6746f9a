"""Disruption budgets. One that was written for a workload's own count can block every drain once that is shrunk."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from tidescale.plan.labels import ORIGINAL, read_count
from tidescale.plan.pointers import value_at
from tidescale.plan.selector import label_selector
from tidescale.plan.step import Step
from tidescale.plan.workload import Workload


def with_covered(budget: Workload, neighbours: Iterable[Workload]) -> Workload:
    selector = value_at(budget.content.raw, "/spec/selector") if budget.content else None
    try:
        requirements = label_selector(selector or {})
    except ValueError:
        selector = None
    covered = (
        one.uid
        for one in neighbours
        if selector is not None and one.pod_labels and all(each.matches(one.pod_labels) for each in requirements)
    )
    return replace(budget, covers=tuple(covered))


def in_light_of(budget: Workload, steps: Mapping[str, Step]) -> Workload:
    """`steps` are by UID. A workload without one is not ours, and keeps the budget in force."""
    covered = [steps.get(uid) for uid in budget.covers]
    shrunk = [step is not None and _is_shrunk(step) for step in covered if step is None or _own_count(step)]
    if not (shrunk and all(shrunk)):
        return replace(budget, lifted=False, lifted_until=None)
    ends = (step.schedule.due.until for step in covered if step and step.schedule and _own_count(step))
    return replace(budget, lifted=True, lifted_until=min(filter(None, ends), default=None))


def blocked_drains(budgets: Iterable[Workload], steps: Sequence[Step]) -> Iterator[str]:
    by_uid = {step.workload.uid: step for step in steps}
    for budget in budgets:
        covered = [by_uid.get(uid) for uid in budget.covers]
        ours, own = list(filter(None, covered)), by_uid.get(budget.uid)
        if not budget.content or len(ours) < len(covered) or (own.expected if own else budget.replicas) == 0:
            continue
        floor = value_at(budget.content.raw, "/spec/minAvailable")
        left, usual = sum(step.expected for step in ours), sum(map(_own_count, ours))
        if floor is not None and 0 < left <= _needed(floor, left) and usual > _needed(floor, usual):
            yield (
                f"{', '.join(str(step.workload) for step in ours)}: at {left}, the disruption budget {budget.name} "
                f"(minAvailable: {floor}) allows no eviction, which blocks every drain of its nodes. Give the budget "
                'maxUnavailable: 1 instead; or add "pdb" to the target\'s kind, so that tidescale lifts the budget '
                "while the workload is scaled down."
            )


def _needed(floor: int | str, pods: int) -> int:
    return floor if isinstance(floor, int) else math.ceil(pods * int(floor.removesuffix("%")) / 100)


def _own_count(step: Step) -> int:
    saved = step.state.original if step.state else read_count(step.workload.saved.get(ORIGINAL))
    return step.expected if saved is None else saved


def _is_shrunk(step: Step) -> bool:
    return step.expected < _own_count(step)
