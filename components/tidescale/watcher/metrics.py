"""What `/metrics` shows. The names are public."""

import time
from collections.abc import Iterator, Mapping
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tidescale.savings.rates import MEBIBYTE, total
from tidescale.watcher.health import Health
from tidescale.watcher.outcome import Result
from tidescale.watcher.scheduler import Reason
from tidescale.watcher.standing import Standing

_SECONDS = (1, 2, 5, 10, 30, 60, 300, 900)
_UNITS = (
    ("replicas", "Replicas", 1),
    ("cpu_cores", "Requested cores", 1 / 1000),
    ("memory_bytes", "Requested bytes", MEBIBYTE),
)
_SIDES = (("saved", "below their originals"), ("added", "above their originals"))


class Metrics:
    def __init__(self, health: Health) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._standings: dict[str, Standing] = {}
        registry.register(_ByScaler(self._standings))

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"tidescale_{name}", text, registry=registry)

        self._refreshes = Counter(
            "tidescale_refreshes",
            "Refreshes, by why they ran and how they ended.",
            ("reason", "result"),
            registry=registry,
        )
        self._durations = Histogram(
            "tidescale_refresh_duration_seconds", "How long refreshes took.", buckets=_SECONDS, registry=registry
        )
        self._last_success = gauge("last_success_timestamp_seconds", "When a refresh last succeeded, or 0.")
        self.next_change = gauge("next_change_timestamp_seconds", "When a schedule next changes, or 0.")
        self.scalers = gauge("scalers", "The stack's scalers.")
        self.pending = gauge("pending_writes", "Workloads and headless definitions that a pass would write to now.")
        self.unseen = gauge("unseen_clusters", "Clusters that cannot be watched now.")
        healthy = gauge("healthy", "1 while /healthz answers 200, and otherwise 0.")
        healthy.set_function(lambda: health.trouble(time.monotonic()) is None)
        # A series that appears at 1 shows no increase, so the first failure would raise no alert.
        for reason in Reason:
            for result in (Result.SUCCEEDED, Result.FAILED, Result.LOCKED):
                self._refreshes.labels(reason, result)

    def stand(self, standing: Standing) -> None:
        if standing.is_whole or standing.owner not in self._standings:
            self._standings[standing.owner] = standing

    def forget(self, owner: str) -> None:
        self._standings.pop(owner, None)

    def count(self, reason: Reason, result: Result, seconds: float) -> None:
        self._refreshes.labels(reason, result).inc()
        self._durations.observe(seconds)
        if result is Result.SUCCEEDED:
            self._last_success.set_to_current_time()


class _ByScaler(Collector):
    """Scalers of several stacks may share a name, and then a series."""

    def __init__(self, standings: dict[str, Standing]) -> None:
        self._standings = standings

    def collect(self) -> Iterator[GaugeMetricFamily]:
        by_name: dict[str, list[Standing]] = {}
        for standing in list(self._standings.values()):
            by_name.setdefault(standing.scaler, []).append(standing)
        rates = {name: total(one.rate for one in found) for name, found in by_name.items()}
        for index, ((side, where), (unit, what, factor)) in enumerate(product(_SIDES, _UNITS)):
            figures = {name: rate[index] * factor for name, rate in rates.items()}
            yield _family(f"{side}_{unit}", f"{what} by which workloads are {where} now.", figures)
        failed = {name: sum(one.failed_wakes for one in found) for name, found in by_name.items()}
        yield _family("failed_wakes", "Workloads that are due to be up, and are asleep or have no pods.", failed)


def _family(name: str, text: str, figures: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"tidescale_{name}", text, labels=["scaler"])
    for scaler, figure in figures.items():
        family.add_metric([scaler], figure)
    return family
