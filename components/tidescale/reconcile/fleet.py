"""A scaler's workloads as a timeline counts them, from the steps of a pass that only observes."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from tidescale.errors import InputError
from tidescale.kube.kubeconfig import Json
from tidescale.kube.shared_reads import SharedReads
from tidescale.kube.templates import read_template
from tidescale.plan.autoscaling import adjust, effective
from tidescale.plan.marks import Marks
from tidescale.plan.step import Step
from tidescale.plan.workload import Place, Workload
from tidescale.timeline.fleet import Member

if TYPE_CHECKING:
    from tidescale.kube.cluster import Cluster

_Requests = Mapping[str, int]


def member_of(step: Step, requests: _Requests) -> Member:
    """Raises `ValueError` if a saved original cannot be read."""
    after = step.result
    saved = Marks.read(after.labels).original
    bounds = effective(adjust(after.autoscaler, "original", None).after) if after.autoscaler else None
    return Member(after.replicas if saved is None else saved, bounds, requests.get("cpu", 0), requests.get("memory", 0))


class Requests:
    """What one pod of each workload asks for. A pass keeps no templates, so this lists their places once more."""

    def __init__(self) -> None:
        self._lists = SharedReads(_list)

    def of(self, cluster: "Cluster", workloads: Iterable[Workload]) -> dict[str, _Requests]:
        """By UID. Raises `ClusterError`."""
        places = sorted({Place(workload.kind, workload.namespace) for workload in workloads})
        found = cluster.each(lambda place: self._lists.get((cluster, place)), places)
        return {uid: requests for listed in found for uid, requests in listed}


def _list(where: tuple["Cluster", Place]) -> list[tuple[str, _Requests]]:
    def read(raw: Json) -> tuple[str, _Requests]:
        try:
            template = read_template({"kind": kind.name, **raw})
        except InputError:  # a custom kind's template may hold anything, and is then reported as having no requests
            template = None
        return raw["metadata"]["uid"], template.requests if template else {}

    cluster, place = where
    kind = cluster.kind(place.kind)
    return cluster.client.list(kind.path(place.namespace), read)
