"""`load-balancer-availability`."""

from collections.abc import Iterator

from tidescale.policy.declarations import Declaration, Scaler, Service, Workload, every, same
from tidescale.policy.findings import (
    HOURS,
    MANIFEST,
    ORIGINAL,
    PRESETS,
    SCHEDULE,
    Findings,
    NotChecked,
    Violation,
    why_uncertain,
)
from tidescale.policy.outlook import Outlook
from tidescale.policy.rules.limits import under_floor_in_production
from tidescale.policy.settings import AllSettings
from tidescale.policy.stack import Stack
from tidescale.schedule.spans import Turn

_ELSEWHERE = "a backend is not declared in this stack"
_FIX = "Keep the load balancer at 1 or more while any backend is up."


def load_balancer_availability(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    if not scaler.is_balancer:
        return
    floor = config.load_balancer_availability.floor
    fix = f"Keep the count at {floor} or more, so that losing one pod causes no outage."
    yield from under_floor_in_production(scaler, stack, config, floor, fix)
    if (outlook := scaler.outlook) is None:
        yield NotChecked(scaler, SCHEDULE)
        return
    (itself,) = stack.members(scaler)
    counts = outlook.counts(itself.own)
    if any(low == 0 < high for low, high in counts.values()):
        yield NotChecked(scaler, why_uncertain(outlook))
    down = [turn for turn in outlook.turns if counts[turn.position].high == 0]
    if not down:
        return
    for backend in _backends(scaler, stack):
        if isinstance(backend, str):
            yield NotChecked(scaler, backend)
        else:
            workload, sources = backend
            yield from _up_meanwhile(scaler, outlook, down, workload, stack, (*sources, *itself.sources))


def _up_meanwhile(
    balancer: Scaler,
    outlook: Outlook,
    down: list[Turn],
    backend: Workload,
    stack: Stack,
    sources: tuple[Declaration, ...],
) -> Findings:
    def violation(turn: Turn, *more: Declaration, preset: str | None = None) -> Violation:
        what = f"is at 0 while its backend {backend.title!r} is up" + (f" by the preset {preset!r}" if preset else "")
        return Violation(balancer, what, _FIX, outlook.when(turn), (*sources, backend, *more), backend)

    takers = [one for one in stack.scalers if one.component == backend.component]
    answers = {one: stack.selects(one, backend) for one in takers}
    scaler = next((one for one, answer in answers.items() if answer), None)
    if scaler is None:
        if None in answers.values() or backend.own is None:
            yield NotChecked(balancer, MANIFEST if backend.own else ORIGINAL)
        elif stack.complete and backend.own.low > 0:
            yield violation(down[0])
        return
    if scaler.presets is None:
        yield NotChecked(balancer, PRESETS)
    if scaler.custom_hours is not False:
        yield NotChecked(balancer, HOURS)
    for preset, behind in ((None, scaler.outlook), *(scaler.presets or {}).items()):
        if behind is None:
            yield NotChecked(balancer, SCHEDULE)
            continue
        member = next(one for one in stack.members(scaler) if one.workload is backend)
        counts = behind.counts(member.own)
        for ours in down:
            for theirs in behind.between(ours.start, ours.end):
                if counts[theirs.position].low > 0:
                    yield violation(ours._replace(start=theirs.start), scaler, *member.sources, preset=preset)
                    return
                if counts[theirs.position].high > 0:
                    yield NotChecked(balancer, why_uncertain(behind))


def _backends(balancer: Scaler, stack: Stack) -> Iterator[tuple[Workload, tuple[Declaration, ...]] | str]:
    """Each workload behind it, with the resources that say so, or why one cannot be found."""
    # It makes a Service for each backend that is a component. Only its configuration names the others.
    services: dict[Service, tuple[Declaration, ...]] = {
        one: (one,) for one in stack.services if one.component == balancer.component
    }
    for routes in (one for one in stack.routes if one.component == balancer.component):
        if routes.backends is None:
            yield MANIFEST
        for place in routes.backends or ():
            named = [one for one in stack.services if (one.namespace, one.name) == place and _is_near(one, balancer)]
            services = {one: (one, routes) for one in named} | services
            if not named:
                yield _ELSEWHERE
    for service, sources in services.items():
        answers = {one: _is_behind(service, one) for one in stack.workloads}
        possible = [one for one, answer in answers.items() if answer is not False and one.component is not None]
        if stack.complete and service.component is not None and len(possible) == 1:
            # It was made for a component, in a namespace that may be left to the kubeconfig.
            answers[possible[0]] = True
        yield from ((one, sources) for one, answer in answers.items() if answer)
        if not any(answers.values()):
            yield MANIFEST if None in answers.values() else _ELSEWHERE


def _is_near(one: Declaration, other: Declaration) -> bool:
    """A load balancer and its backends are in one cluster, even where that is not known yet."""
    return same(one.cluster, other.cluster) is not False


def _is_behind(service: Service, workload: Workload) -> bool | None:
    selector, labels = service.selector, workload.pod_labels
    if selector == {} or not _is_near(service, workload):
        return False
    if selector is None or labels is None:
        return None
    agreed = (key in labels and same(value, labels[key]) for key, value in selector.items())
    return every((same(service.namespace, workload.namespace), *agreed))
