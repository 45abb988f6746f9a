"""What the capacity checks of one run share about one cluster: its snapshot, pod templates and each other's plans."""

import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from tidescale.capacity import Snapshot, Template
from tidescale.errors import InputError
from tidescale.kube.kubeconfig import Json
from tidescale.kube.shared_reads import SharedReads
from tidescale.kube.snapshots import live_snapshot
from tidescale.kube.templates import read_template
from tidescale.plan.workload import Place, Workload
from tidescale.reconcile.outlook import Forecast, Moment, moments, runs_pods
from tidescale.reconcile.report import Report
from tidescale.schedule import Schedule

if TYPE_CHECKING:
    from tidescale.kube.cluster import Cluster


class Survey:
    """`since` is as for `Cluster`. Reads raise `ClusterError`."""

    def __init__(self, cluster: "Cluster") -> None:
        self._cluster = cluster
        self._templates = SharedReads(self._list_templates)
        self._snapshots: SharedReads[None, tuple[float, Snapshot]] = SharedReads(
            lambda _: (time.monotonic(), live_snapshot(cluster))
        )
        self._forecasts: dict[str, Forecast] = {}
        self._lock = threading.Lock()

    def snapshot(self) -> Snapshot:
        return self._snapshots.get(None)[1]

    def templates(self, workloads: Iterable[Workload], since: float = 0) -> dict[str, Template]:
        """By UID, for those that have one. A pass keeps no templates, so this lists their places once more."""
        places = sorted({Place(workload.kind, workload.namespace) for workload in workloads})
        found = self._cluster.each(lambda place: self._templates.get(place, since), places)
        return {uid: template for listed in found for uid, template in listed if template}

    def forecast(
        self, report: Report, schedule: Schedule, since: float = 0, declared: Template | None = None
    ) -> tuple[Forecast, list[str]]:
        """The week, and warnings. `declared` is the template of a component's workload, before it is deployed."""
        scaler, week = report.scaler, Forecast.of(report.scaler, schedule)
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
        more = f" and {len(unknown) - 1:,} more" * (len(unknown) > 1)
        warnings = [f"capacity is not checked for {name}{more}, for want of a pod template." for name in unknown[:1]]
        known = ((step, templates[step.workload.uid]) for step in steps if step.workload.uid in templates)
        return week.with_steps(known, replaced), warnings

    def first_shortage(self, forecast: Forecast, since: float) -> Moment | None:
        """The scaler gets the room that those checked before it in this run have left."""
        with self._lock:
            self._forecasts.pop(forecast.scaler.owner, None)
            self._forecasts[forecast.scaler.owner] = forecast
            taken, snapshot = self._snapshots.get(None)
            # One snapshot serves a whole run, unless it says no: the update may have added nodes or claims since.
            if (found := self._judge(snapshot, forecast)) and taken < since:
                return self._judge(self._snapshots.get(None, since)[1], forecast)
            return found

    def _judge(self, snapshot: Snapshot, forecast: Forecast) -> Moment | None:
        for moment in moments(snapshot, list(self._forecasts.values())):
            if own := tuple(lack for lack in moment.lacks if lack.scaler is forecast.scaler):
                return replace(moment, lacks=own)
        return None

    def _list_templates(self, place: Place) -> list[tuple[str, Template | None]]:
        def read(raw: Json) -> tuple[str, Template | None]:
            try:
                return raw["metadata"]["uid"], read_template({"kind": kind.name, **raw})
            except InputError:  # nothing validates a custom kind's template
                return raw["metadata"]["uid"], None

        kind = self._cluster.kind(place.kind)
        return self._cluster.client.list(kind.path(place.namespace), read)
