"""Checks whether scalers' coming week fits. The checks of one command share a snapshot, and each other's plans."""

import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from tidescale.capacity import Snapshot, Template
from tidescale.capacity.forecast import Forecast, ForecastStep, forecast_steps, runs_pods
from tidescale.capacity.reading.snapshots import live_snapshot
from tidescale.capacity.reading.templates import read_template
from tidescale.engine.engine import Engine, Mode
from tidescale.engine.report import CapacityProblem, Report
from tidescale.engine.stored import StoredScaler
from tidescale.errors import InputError
from tidescale.inputs import listed
from tidescale.kube.cluster import Cluster
from tidescale.kube.identity import Identity
from tidescale.kube.kubeconfig import Json
from tidescale.kube.single_flight import SingleFlight
from tidescale.plan.labels import ORIGINAL
from tidescale.plan.step import Step
from tidescale.plan.workload import ListScope, Workload


class CapacityChecker:
    """`since` is as for `Cluster`. Reads raise `ClusterError`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._templates = SingleFlight(self._list_templates)
        self._snapshots: SingleFlight[None, tuple[float, Snapshot]] = SingleFlight(
            lambda _: (time.monotonic(), live_snapshot(cluster))
        )
        self._forecasts: dict[str, Forecast] = {}
        self._lock = threading.Lock()

    def snapshot(self) -> Snapshot:
        return self._snapshots.get(None)[1]

    def templates(self, workloads: Iterable[Workload], since: float = 0) -> dict[str, Template]:
        """By UID, for those that have one. A pass keeps no templates, so this lists their places once more."""
        scopes = sorted({ListScope(workload.kind, workload.namespace) for workload in workloads})
        found = self._cluster.each(lambda scope: self._templates.get(scope, since), scopes)
        return {uid: template for some in found for uid, template in some if template}

    def forecast(
        self, report: Report, since: float = 0, declared: Template | None = None
    ) -> tuple[Forecast, list[str]]:
        """The week, and warnings. `declared` is the template of a component's workload, before it is deployed."""
        scaler, week = report.scaler, Forecast.of(report.scaler)
        steps = list(filter(runs_pods, report.steps))
        if declared and scaler.declared and not report.steps:
            return week.with_newborn(declared, scaler.declared.replicas_at_birth), []
        templates = self.templates((step.workload for step in steps), since)
        replaced = set()
        for workload in (step.workload for step in steps):
            if declared and scaler.target_for(workload, None):
                new = replace(declared, namespace=workload.namespace, name=workload.name)
                if new != templates.get(workload.uid):
                    replaced.add(workload.uid)
                templates[workload.uid] = new
        unknown = [str(step.workload) for step in steps if step.workload.uid not in templates]
        warnings = [f"capacity is not checked for {listed(unknown, 1)}: no pod template was found."] if unknown else []
        if asleep := [str(step.workload) for step in report.steps if _hides_pods(step)]:
            warnings.append(f"capacity is not checked for {listed(asleep, 1)}: the pods are unknown while asleep.")
        known = ((step, templates[step.workload.uid]) for step in steps if step.workload.uid in templates)
        return week.with_steps(known, replaced), warnings

    def check(self, report: Report, expected: Iterable[Step], since: float, declared: Template | None) -> Report:
        """Adds the verdict on the `expected` steps to a pass's report."""
        forecast, warnings = self.forecast(replace(report, steps=tuple(expected)), since, declared)
        report = replace(report, warnings=(*report.warnings, *warnings))
        if not forecast.loads or (step := self._first_shortage(forecast, since)) is None:
            return report
        strict = report.scaler.capacity == "fail"
        then = ': with capacity="fail", this fails `pulumi up` and each refresh' if strict else ""
        text = f"{step.shortage()} Make room or lower the count{then}."
        return replace(report, capacity=CapacityProblem(text, strict, is_shortage=True))

    def _first_shortage(self, forecast: Forecast, since: float) -> ForecastStep | None:
        """The scaler gets the room that those checked before it in this command have left."""
        with self._lock:
            self._forecasts.pop(forecast.scaler.owner, None)
            self._forecasts[forecast.scaler.owner] = forecast
            taken, snapshot = self._snapshots.get(None)
            # One snapshot serves a whole command, unless it says no: the update may have added nodes or claims since.
            if (found := self._judge(snapshot, forecast)) and taken < since:
                return self._judge(self._snapshots.get(None, since)[1], forecast)
            return found

    def _judge(self, snapshot: Snapshot, forecast: Forecast) -> ForecastStep | None:
        for step in forecast_steps(snapshot, list(self._forecasts.values())):
            if own := tuple(shortfall for shortfall in step.shortfalls if shortfall.scaler is forecast.scaler):
                return replace(step, shortfalls=own)
        return None

    def _list_templates(self, scope: ListScope) -> list[tuple[str, Template | None]]:
        def read(raw: Json) -> tuple[str, Template | None]:
            try:
                return raw["metadata"]["uid"], read_template({"kind": kind.name, **raw})
            except InputError:  # nothing validates a custom kind's template
                return raw["metadata"]["uid"], None

        kind = self._cluster.kind(scope.kind)
        return self._cluster.client.list(kind.path(scope.namespace), read)


def _hides_pods(step: Step) -> bool:
    """While such a workload is awake, its pods are in the snapshot, and are taken to stay."""
    workload, kind = step.workload, step.workload.behaviour
    return kind.is_switch and kind.keeps_pods and workload.replicas == 0 and ORIGINAL in workload.labels


@dataclass
class Week:
    steps: list[ForecastStep] = field(default_factory=list)
    """In the order of time, for each cluster apart."""
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why some workloads are missing from the steps."""


def check_week(scalers: Sequence[StoredScaler], now: datetime) -> Week:
    """Raises `ClusterError` if a cluster, or its nodes and pods, cannot be read."""
    engine, week = Engine(), Week()
    clusters: dict[Identity, tuple[CapacityChecker, list[Forecast]]] = {}
    checkers: dict[object, CapacityChecker] = {}
    for scaler in scalers:
        cluster = engine.connect(scaler.cluster)
        # Two providers may lead to one cluster.
        same = next((known for known in clusters if known.difference(cluster.identity) is None), cluster.identity)
        checker = checkers.setdefault(cluster, CapacityChecker(cluster))
        forecasts = clusters.setdefault(same, (checker, []))[1]
        report = engine.run(scaler, now, Mode.OBSERVE)
        forecast, warnings = checker.forecast(report)
        forecasts.append(forecast)
        week.warnings += (f"{scaler.spec.name}: {text}" for text in (*report.warnings, *warnings))
        week.errors += (f"{scaler.spec.name}: {text}" for text in report.all_failures())
    for checker, forecasts in clusters.values():
        week.steps += forecast_steps(checker.snapshot(), forecasts)
    week.steps.sort(key=lambda step: step.at)
    return week
