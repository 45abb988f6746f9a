"""ResourceQuota: what pods and claims are charged, and when one more is refused."""

import functools
from collections import Counter
from collections.abc import Mapping

from tidescale.capacity.model.objects import Footprint, Quota, QuotaScope, Traits
from tidescale.capacity.model.sharing import FrozenMap, shared
from tidescale.capacity.model.sizes import Sizes, whole
from tidescale.capacity.model.snapshot import Snapshot
from tidescale.plan.quantity import spelt

_ONE = 1000
_NATIVE = ("cpu", "memory", "ephemeral-storage")
# A quota on one of these refuses a pod unless each container states it.
_DEMANDED = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


@functools.lru_cache(maxsize=4096)
def footprint(sizes: Sizes, has_deadline: bool, priority_class: str, looks_across_namespaces: bool) -> Footprint:
    requests = sizes.total("requests")
    charge = {"pods": _ONE, "count/pods": _ONE} | {f"requests.{name}": amount for name, amount in requests.items()}
    charge |= {name: amount for name, amount in requests.items() if name in _NATIVE or name.startswith("hugepages-")}
    charge |= {f"limits.{name}": amount for name, amount in sizes.total("limits").items() if name in _NATIVE}
    traits = Traits(sizes.best_effort, has_deadline, priority_class, looks_across_namespaces)
    return shared(Footprint(whole(requests | {"pods": _ONE}), FrozenMap(charge), traits))


def claim_charge(storage: int, storage_class: str) -> dict[str, int]:
    charge = {"persistentvolumeclaims": _ONE, "requests.storage": -(-storage // _ONE) * _ONE}
    of_class = {f"{storage_class}.storageclass.storage.k8s.io/{name}": amount for name, amount in charge.items()}
    return charge | of_class | {"count/persistentvolumeclaims": _ONE}


def unstated(quota: Quota, sizes: Sizes, traits: Traits) -> str | None:
    if sizes.requests or sizes.limits or not applies(quota, traits):
        return None
    lacking = []
    for name in sorted(quota.hard.keys() & _DEMANDED):
        side, _, resource = name.rpartition(".")
        if names := sorted(one.name for one in sizes.containers if resource not in getattr(one, side or "requests")):
            lacking.append(f"{name} for: {','.join(names)}")
    return f"failed quota: {quota.name}: must specify {'; '.join(lacking)}" if lacking else None


def applies(quota: Quota, traits: Traits | None) -> bool:
    """A claim has no traits, and only a quota without scopes counts it."""
    return all(traits is not None and _within(scope, traits) for scope in quota.scopes)


def _within(scope: QuotaScope, traits: Traits) -> bool:
    match scope.name:
        case "Terminating" | "NotTerminating":
            return traits.has_deadline == (scope.name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return traits.best_effort == (scope.name == "BestEffort")
        case "CrossNamespacePodAffinity":
            return traits.looks_across_namespaces
        case "PriorityClass" if scope.operator in ("In", "NotIn"):
            return (traits.priority_class in scope.values) == (scope.operator == "In")
        case "PriorityClass":
            return bool(traits.priority_class) == (scope.operator == "Exists")
    return False


class QuotaUsage:
    """One namespace's quotas. Use is summed from the snapshot, since a quota's own status lags behind its pods."""

    def __init__(self, snapshot: Snapshot, namespace: str) -> None:
        self._accounts = [(quota, dict.fromkeys(quota.hard, 0)) for quota in (snapshot.quotas or {}).get(namespace, ())]
        if not self._accounts:
            return
        pods = Counter((pod.footprint, pod.finished) for pod in snapshot.by_namespace.get(namespace, ()))
        for (one, finished), count in pods.items():
            self.add({"count/pods": _ONE} if finished else one.charge, one.traits, count)
        for claim in (snapshot.claims or {}).get(namespace, {}).values():
            self.add(claim_charge(claim.storage, claim.storage_class), None)

    def add(self, charge: Mapping[str, int], traits: Traits | None, times: int = 1) -> None:
        for quota, used in self._accounts:
            if not quota.scopes or applies(quota, traits):
                for name in used:
                    used[name] += charge.get(name, 0) * times

    def refusal(self, charge: Mapping[str, int], traits: Traits | None) -> str | None:
        for quota, used in self._accounts:
            over = [name for name, hard in quota.hard.items() if charge.get(name) and used[name] + charge[name] > hard]
            if over and applies(quota, traits):
                requested, spent, limited = (
                    ",".join(f"{name}={spelt(amounts[name])}" for name in sorted(over))
                    for amounts in (charge, used, quota.hard)
                )
                return f"exceeded quota: {quota.name}, requested: {requested}, used: {spent}, limited: {limited}"
        return None
