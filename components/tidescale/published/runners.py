"""Whether a scaler's `Runner` runs. Its pod is ready only while its passes work, so that tells of those too."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import MissingRightError
from tidescale.kube.kubeconfig import Json
from tidescale.kube.refusals import without_advice
from tidescale.kube.single_flight import SingleFlight
from tidescale.kube.workloads import read_workload
from tidescale.plan.kinds import BUILT_IN, DEPLOYMENT

LABELS = {"app.kubernetes.io/name": "tidescale", "app.kubernetes.io/component": "runner"}

_KIND = BUILT_IN[DEPLOYMENT]
_TO_START = timedelta(minutes=2)


class Runners:
    def __init__(self, declared: Sequence[Json] = ()) -> None:
        """`declared` are the runners' Deployments that a stack has."""
        self._declared, self._found = declared, SingleFlight(_list)

    def problems(self, cluster: Cluster, namespace: str, owner: str) -> Iterator[tuple[str, bool]]:
        """Each with whether it is a failure. Raises `ClusterError`."""
        expected = {raw["metadata"]["name"] for raw in self._declared if _runs(raw, owner)}
        try:
            found = [read_workload(_KIND, raw) for raw in self._found.get((cluster, namespace)) if _runs(raw, owner)]
        except MissingRightError as error:
            yield f"cannot tell whether a runner is running: {without_advice(error)}.", False
            return
        for name in sorted(expected - {one.name for one in found}):
            yield f"its runner {namespace}/{name} is missing. `pulumi up --refresh` creates it again.", True
        for one in (one for one in found if not one.ready_pods):
            text = (
                f"its runner {namespace}/{one.name} has no ready pod. See why with `kubectl describe "
                f"{one.kubectl_name}` and `kubectl logs {one.kubectl_name}`."
            )
            since = one.outage.since if one.outage else one.created
            yield text, not one.replicas or datetime.now(UTC) - since >= _TO_START


def _list(place: tuple[Cluster, str]) -> list[Json]:
    cluster, namespace = place
    selector = ",".join(f"{key}={value}" for key, value in LABELS.items())
    return cluster.client.list(_KIND.path(namespace), lambda raw: raw, selector=selector)


def _runs(deployment: Json, owner: str) -> bool:
    return any(owner in (one.get("command") or ()) for one in deployment["spec"]["template"]["spec"]["containers"])
