"""All that a pass is given: a scaler's spec, its cluster, and what earlier passes have left."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from tidescale.kube.connection import ClusterRef
from tidescale.plan.spec import ScalerSpec
from tidescale.plan.workload import ListScope


@dataclass(frozen=True)
class History:
    """What earlier passes knew, so that a scaler finds its workloads when its targets have changed."""

    held: frozenset[ListScope] = frozenset()
    """Where it has workloads."""
    searched: frozenset[ListScope] = frozenset()
    """Where it has ever looked, and so might have some."""
    denied: frozenset[ListScope] = frozenset()
    """Where its role has not let it look, so that it has none."""

    def with_searched(self, scopes: Iterable[ListScope]) -> "History":
        return replace(self, searched=self.searched.union(scopes))


@dataclass(frozen=True)
class StoredScaler:
    spec: ScalerSpec
    cluster: ClusterRef
    history: History = field(default_factory=History)
    last_applied: datetime | None = None
    revision: str = ""
    """Changes with any of its inputs, and with none of a pass's results."""


def declared_order(spec: ScalerSpec) -> int | None:
    """None unless it scales a declared workload. A load balancer has no order."""
    return spec.targets[0].order if spec.declared and spec.targets and not spec.balancer_service else None


def ordered_together(scaler: StoredScaler, stack: Iterable[StoredScaler]) -> list[StoredScaler]:
    """The declared workloads on its cluster that have another order, and so may wait for it or be waited for."""
    order, home = declared_order(scaler.spec), scaler.cluster.identity
    if order is None or home is None:
        return []
    others = (one for one in stack if declared_order(one.spec) not in (None, order))
    return [one for one in others if one.cluster.identity and home.difference(one.cluster.identity) is None]
