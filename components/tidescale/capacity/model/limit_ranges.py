"""LimitRange: the defaults that it gives a pod, and the pods that it refuses."""

import math
from collections.abc import Iterator, Mapping, Sequence

from tidescale.capacity.model.objects import Limit, LimitRange
from tidescale.capacity.model.sharing import FrozenMap
from tidescale.capacity.model.sizes import Sizes
from tidescale.plan.quantity import spelt


def with_defaults(sizes: Sizes, ranges: Sequence[LimitRange]) -> Sizes:
    # Within a range the last default wins. Among ranges the first does, in an order that Kubernetes leaves open.
    entries = [limit for one in reversed(ranges) for limit in one.limits if limit.type == "Container"]
    if not entries:
        return sizes
    requests: dict[str, int] = {}
    limits: dict[str, int] = {}
    for entry in entries:
        limits |= entry.most | entry.default_limits
        requests |= entry.least | entry.most | entry.default_limits | entry.default_requests
    containers = (
        one._replace(requests=FrozenMap(requests | one.requests), limits=FrozenMap(limits | one.limits))
        for one in sizes.containers
    )
    return sizes._replace(containers=tuple(containers))


def breaches(sizes: Sizes, ranges: Sequence[LimitRange]) -> Iterator[str]:
    for limit_range in ranges:
        for limit in limit_range.limits:
            subjects: Sequence[tuple[Mapping[str, int], Mapping[str, int]]] = ()
            if limit.type == "Container":
                subjects = [(one.requests, one.limits) for one in sizes.containers]
            elif limit.type == "Pod":
                subjects = [(sizes.without_overhead("requests"), sizes.without_overhead("limits"))]
            for requests, limits in subjects:
                for breach in _breaches(limit, {"request": requests, "limit": limits}):
                    yield f"forbidden by LimitRange {limit_range.name}: {breach}"


def claim_breaches(storage: int, ranges: Sequence[LimitRange]) -> Iterator[str]:
    for limit_range in ranges:
        for limit in limit_range.limits:
            nearest = min(max(storage, limit.least.get("storage", 0)), limit.most.get("storage", math.inf))
            if limit.type == "PersistentVolumeClaim" and nearest != storage:
                yield (
                    f"forbidden by LimitRange {limit_range.name}: {'minimum' if nearest > storage else 'maximum'} "
                    f"storage usage per {limit.type} is {spelt(int(nearest))}, but the request is {spelt(storage)}"
                )


def _breaches(limit: Limit, stated: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    for word, bounds, needed, sign in (("minimum", limit.least, "request", -1), ("maximum", limit.most, "limit", 1)):
        for name, bound in bounds.items():
            rule = f"{word} {name} usage per {limit.type} is {spelt(bound)}"
            if name not in stated[needed]:
                yield f"{rule}, but no {needed} is specified"
            for side, amounts in stated.items():
                if sign * (amounts.get(name, bound) - bound) > 0:
                    yield f"{rule}, but the {side} is {spelt(amounts[name])}"
    for name, ratio in limit.ratio.items():
        rule = f"{name} max limit to request ratio per {limit.type} is {ratio / 1000:g}"
        request, ceiling = stated["request"].get(name), stated["limit"].get(name)
        if not request or not ceiling:
            yield f"{rule}, but no {'limit' if request else 'request'} is specified"
        elif ceiling * 1000 > ratio * request:
            yield f"{rule}, but the ratio is {ceiling / request:g}"
